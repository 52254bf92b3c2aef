//! Files as people save them, and files that are damaged.

use csv::{QuoteStyle, WriterBuilder};

use super::*;

type Change<'a> = &'a dyn Fn(&str) -> Vec<u8>;

/// Imports a small trace after changing each file whose name has `kind` in it.
fn import_changed(kind: &str, change: impl Fn(&str) -> Vec<u8>) -> Output {
    let mut trace = GpuTrace::new(7);
    trace.counters = vec![("WAVES", 0.5)];
    trace.push("step").kernel("f<a, b>", 101).kernel("dot", 20).pop().launch("g(int, int)", 3);
    let folder = folder(&[("node", &trace)]);
    for entry in fs::read_dir(folder.path().join("node")).unwrap().map(Result::unwrap) {
        if entry.file_name().to_string_lossy().contains(kind) {
            fs::write(entry.path(), change(&fs::read_to_string(entry.path()).unwrap())).unwrap();
        }
    }
    try_import(&[folder.path()])
}

fn rewritten(text: &str, style: &WriterBuilder, edit: impl Fn(&mut Vec<&str>)) -> Vec<u8> {
    let mut out = style.from_writer(Vec::new());
    for record in
        csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes()).records()
    {
        let record = record.unwrap();
        let mut fields = record.iter().collect();
        edit(&mut fields);
        out.write_record(fields).unwrap();
    }
    out.into_inner().unwrap()
}

#[test]
fn a_file_as_people_save_it_gives_the_result_of_the_clean_one() {
    let style = WriterBuilder::new;
    let changes: [(&str, Change); 12] = [
        ("CRLF", &|text| text.replace('\n', "\r\n").into()),
        ("BOM", &|text| format!("\u{feff}{text}").into()),
        ("no last line break", &|text| text.trim_end().into()),
        ("blank lines", &|text| format!("\n{}", text.replace('\n', "\n\n,,\n")).into()),
        ("no quotes, with commas in names", &|text| text.replace('"', "").into()),
        ("quotes where needed", &|text| rewritten(text, &style(), |_| ())),
        ("all in quotes", &|text| rewritten(text, style().quote_style(QuoteStyle::Always), |_| ())),
        ("columns reversed", &|text| rewritten(text, &style(), |fields| fields.reverse())),
        ("semicolons", &|text| rewritten(text, style().delimiter(b';'), |_| ())),
        ("tabs", &|text| rewritten(text, style().delimiter(b'\t'), |_| ())),
        ("ids with a point", &|text| text.replacen("\",7,7,", "\",7.0,7.0,", 1).into()),
        ("other case", &|text| text.replace("Correlation_Id", "CORRELATION_ID").into()),
    ];
    let result = |output: Output| {
        let values = |suffix| -> Vec<Vec<String>> {
            rows(&output, suffix).into_iter().map(|row| row.into_values().collect()).collect()
        };
        let mut cells = [values(".kernels.csv"), values(".counters.csv")].concat();
        cells.iter_mut().for_each(|row| row.sort());
        (output.text(".kprof"), cells)
    };
    let clean = result(import_changed("", |text| text.into()).assert_ok());
    assert!(clean.0.contains("f<a, b>") && clean.1.len() == 6);
    for (name, change) in changes {
        assert_eq!(result(import_changed("", change).assert_ok()), clean, "{name}");
    }
}

#[test]
fn blanks_around_a_name_give_the_same_kernel() {
    let clean = import_changed("", |text| text.into()).text(".kprof");
    for (kind, name) in
        [("kernel_trace", "g(int, int)"), ("counter", "g(int, int)"), ("marker", "dot")]
    {
        let padded = |text: &str| text.replace(name, &format!("  {name}\t ")).into();
        assert_eq!(import_changed(kind, padded).assert_ok().text(".kprof"), clean, "{kind}");
    }
}

#[test]
fn a_damaged_file_is_named_with_its_cause_and_nothing_is_written() {
    let cut = |bytes: usize| move |text: &str| text.as_bytes()[..text.len() - bytes].to_vec();
    let replaced =
        |old: &'static str, new: &'static str| move |text: &str| text.replacen(old, new, 1).into();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&str, Change, &str); 12] = [
        ("kernel_trace", &|_| Vec::new(), "empty"),
        ("kernel_trace", &cut(30), "line 4: the row is cut short"),
        ("marker", &cut(5), "before its start"),
        ("marker", &cut(45), "cut short"),
        ("hip", &|_| "name,age\nx,3\n".into(), "nor a CSV trace from rocprofv3"),
        ("counter", &|text| text.replace('\n', "\r").into(), "bare CR"),
        ("hip", &utf16, "UTF-16"),
        ("hip", &replaced("Thread_Id", "Tid"), "no column Thread_Id"),
        ("hip", &replaced("1550151853000300", "1.55015E+15"), "spreadsheet"),
        ("kernel_trace", &replaced("End_Timestamp", "End"), "no column End_Timestamp"),
        ("counter", &replaced("50.500000", "many"), "line 2: Counter_Value is \"many\""),
        ("counter", &|text| format!("{text}{}", "x".repeat(2 << 20)).into(), "limit of 1 MiB"),
    ];
    for (kind, change, cause) in cases {
        assert_refused(&import_changed(kind, change), &[kind, cause]);
    }
}

#[test]
fn stray_bytes_in_any_column_still_give_valid_csv_with_no_formula() {
    for (stray, kept) in
        [(&b"\"KER\xffNEL"[..], "KER\\xffNEL"), (b"\"KER\"NEL", "KER\"NEL"), (b"\"=", "'=")]
    {
        let pieces =
            |text: &str| text.split("\"KERNEL").map(Vec::from).collect::<Vec<_>>().join(stray);
        let rows = rows(&import_changed("kernel_trace", pieces).assert_ok(), ".kernels.csv");
        assert_eq!(rows[0]["Kind"], format!("{kept}_DISPATCH"));
    }
}

#[test]
fn a_missing_file_or_a_folder_without_traces_is_named() {
    let folder = folder(&[]);
    assert_refused(&try_import(&[&folder.path().join("gone.csv")]), &["gone.csv", "No such file"]);
    fs::write(folder.path().join("Thumbs.db"), "pictures").unwrap();
    assert_refused(&try_import(&[folder.path()]), &["holds no *.nsys-rep"]);
}
