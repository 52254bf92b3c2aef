//! `kp.read` and `kp.rows`.

use kp_profile::{Ending, Kind, NodeId};
use kp_tests::{MadeUp, Tool};
use tempfile::TempDir;

use crate::{driver, python};

/// Runs `code`, with `path` the folder of a run that has these kernels, the longest first.
fn check(labels: &[&str], ending: Ending, code: &str) {
    let (folder, mut run) = (TempDir::with_prefix("-a b").unwrap(), MadeUp::rank(0, 100.0));
    for (label, seconds) in labels.iter().zip((1..10).rev()) {
        run.add(NodeId::ROOT, Kind::For, label, 1, seconds.into());
    }
    (run.0.process.ending, run.0.process.run_id) = (ending, Some("007".into()));
    run.write(folder.path());
    let code = format!("import pathlib\npath = pathlib.Path({:?})\n{code}", folder.path());
    driver(Tool::none(), &code).run(python());
}

#[test]
fn labels_stay_text_and_numbers_are_numbers() {
    let labels = ["NA", "12", "", "=1+1", "'=1", "a,\"b\"\r\n\u{1b}", "nan"];
    let code = r#"
frame = kp.read(path)
assert list(frame["name"]) == ["NA", "12", "", "=1+1", "'=1", 'a,"b"\r\n\x1b', "nan"], frame
assert set(frame["run"]) == {"007"} and frame["seconds"].sum() == 42 and frame["file"].isna().all()
types = [str(frame[name].dtype) for name in ["calls", "seconds", "bytes", "line"]]
assert types == ["int64", "float64", "float64", "Int64"], types
"#;
    check(&labels, Ending::Finalized, code);
}

#[test]
fn each_argument_reaches_the_command_and_an_empty_table_has_its_columns() {
    let code = r#"
assert list(kp.read([path], "ranks", run=1, tool="stack")["kernel_seconds"]) == [9]
assert list(kp.read(str(path), table="tree", by_rank=True)["rank"]) == [0]
memory = kp.read(path, "memory")
assert memory.empty and memory["bytes_at_peak"].sum() == 0
"#;
    check(&["axpy"], Ending::Finalized, code);
}

#[test]
fn without_pandas_there_are_rows() {
    let code = r#"
import sys
sys.modules["pandas"] = None
assert [(row["name"], row["calls"], row["line"]) for row in kp.rows(path)] == [("12", 1, None)]
try:
    kp.read(path)
except ImportError as error:
    message = str(error)
assert "kp.rows" in message
"#;
    check(&["12"], Ending::Finalized, code);
}

#[test]
fn a_caveat_is_a_warning_and_a_fault_is_an_error_that_names_its_cause() {
    let code = r#"
import unittest
test = unittest.TestCase()
with test.assertWarnsRegex(kp.Caveat, "^PARTIAL"):
    kp.read(path)
for arguments, cause in [(["-gone"], "^-gone"), ([path, "host"], "no host samples"), ([path, "x"], "memory")]:
    with test.assertRaisesRegex(kp.Error, cause):
        kp.read(*arguments)
"#;
    check(&["axpy"], Ending::Partial, code);
}
