//! The rules of reading `.env`, and of reading and editing `config.yaml`, for any bytes.

use serde_json::json;

use super::{Config, ConfigFile, dotenv};

pub(crate) fn config(bytes: &[u8]) {
    dotenv::parse(&String::from_utf8_lossy(bytes), |_| None);
    let folder = tempfile::tempdir().expect("a temporary folder");
    let home = folder.path();
    std::fs::write(Config::file(home), bytes).expect("a temporary file");
    Config::load(home).ok();

    for (key, value) in [("cdp_url", json!("new")), ("server", json!({"args": ["a"], "command": "b"}))] {
        let Ok(mut file) = ConfigFile::open(home) else { return };
        let before = file.text("browser", key);
        let Ok(edit) = file.set("browser", key, &value) else { continue };
        assert!(file.has("browser", key, &value), "an edit takes effect");
        if file.undo(&edit).is_ok() {
            assert_eq!(file.text("browser", key), before, "an undo restores the entry");
        }
    }
}
