//! The jobs that Hermes has scheduled. They are only ever read.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::os::{self, Step as _, file};

const MAX_FILE: u64 = 16 * 1024 * 1024;

/// What tells a job's purpose and state. The rest may hold addresses of chats and of models.
const SHOWN: [&str; 15] = [
    "id",
    "name",
    "prompt",
    "skills",
    "script",
    "schedule",
    "repeat",
    "enabled",
    "state",
    "paused_reason",
    "next_run_at",
    "last_run_at",
    "last_status",
    "last_error",
    "last_delivery_error",
];

pub(crate) fn file(home: &Path) -> PathBuf {
    home.join("cron/jobs.json")
}

pub(crate) fn jobs(home: &Path) -> os::Result<Vec<Map<String, Value>>> {
    let path = file(home);
    let text = file::read_utf8(&path, MAX_FILE)?.unwrap_or_default();
    parse(&text).map_err(io::Error::from).step("read", path)
}

fn parse(text: &str) -> serde_json::Result<Vec<Map<String, Value>>> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    // Hermes allows raw control characters in strings.
    let mut document: Value = serde_json::from_str(&text.replace(|character| character < ' ', " "))?;
    let list = document.get_mut("jobs").map(Value::take).unwrap_or(document);
    let mut jobs: Vec<Map<String, Value>> = serde_json::from_value(list)?;
    for job in &mut jobs {
        // A paused job keeps the time at which it would have run.
        if job.get("enabled") == Some(&Value::Bool(false)) {
            job.remove("next_run_at");
        }
        job.retain(|key, value| SHOWN.contains(&key.as_str()) && !value.is_null());
    }
    Ok(jobs)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_forms_of_the_file_are_read_and_a_paused_job_has_no_next_run() {
        let list = "[{\"name\": \"a\nb\", \"enabled\": false, \"next_run_at\": \"x\", \"base_url\": \"y\"}]";
        for text in [list.to_owned(), format!("{{\"jobs\":\r\n{list}}}")] {
            assert_eq!(json!(parse(&text).unwrap()), json!([{"name": "a b", "enabled": false}]));
        }
        assert!(parse("{\"jobs\": 1}").is_err());
    }
}
