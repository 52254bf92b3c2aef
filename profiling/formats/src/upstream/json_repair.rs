//! Upstream prints its JSON by hand, one key to a line, and some of it is not valid.

use kp_profile::text::json_string;

const NAME_KEYS: [&str; 4] = ["\"kernel-name\"", "\"region-name\"", "\"region\"", "\"name\""];
/// Until November 2020 the timer's JSON started with this key, bare and with no braces around it.
pub const BARE_KEY: &str = "kokkos-kernel-data";

/// Mends labels that are not escaped, `nan` and `inf`, commas before a closing brace, the bare first
/// key, and the timer's bare `(ParFor)` of 2026. Each line keeps its number.
pub fn repaired(text: &str) -> String {
    let mut json = String::new();
    for (number, line) in text.lines().map(str::trim_end).enumerate() {
        if line.trim_start().starts_with(['}', ']']) && json.ends_with(',') {
            json.pop();
        }
        json += if number == 0 { "" } else { "\n" };
        let Some((key, value)) = line.split_once(':') else {
            json += line;
            continue;
        };
        let (key, comma) = (key.trim(), if line.ends_with(',') { "," } else { "" });
        let value = value.strip_suffix(',').unwrap_or(value).trim();
        let label = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        match label.filter(|_| NAME_KEYS.contains(&key)) {
            Some(label) if serde_json::from_str::<String>(value).is_err() => {
                json += &format!("{key}:{}{comma}", json_string(&label.replace("\\\"", "\"")));
            }
            _ if value.parse().is_ok_and(|number: f64| !number.is_finite()) => {
                json += &format!("{key}:null{comma}");
            }
            _ if key == "\"kernel-type\"" && value.starts_with('(') => {
                json += &format!("{key}:{}{comma}", json_string(value));
            }
            _ if key == BARE_KEY => json += value,
            _ => json += line,
        }
    }
    json
}
