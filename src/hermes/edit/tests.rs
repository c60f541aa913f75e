use super::*;

fn edited(text: &str) -> Result<(tempfile::TempDir, Edit), EditError> {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(Config::file(home.path()), text).unwrap();
    let mut config = ConfigFile::open(home.path())?;
    let edit = config.set("browser", "cdp_url", &"new".into())?;
    config.save()?;
    Ok((home, edit))
}

fn text_in(home: &tempfile::TempDir) -> String {
    std::fs::read_to_string(Config::file(home.path())).unwrap()
}

fn undone(home: &tempfile::TempDir, edit: &Edit) -> String {
    let mut config = ConfigFile::open(home.path()).unwrap();
    config.undo(edit).unwrap();
    config.save().unwrap();
    text_in(home)
}

#[test]
fn an_edit_touches_one_entry_and_undoing_it_restores_every_byte() {
    for (before, after) in [
        ("", "browser:\n  cdp_url: \"new\"\n"),
        ("# mine\na: 1\n...\n", "# mine\na: 1\nbrowser:\n  cdp_url: \"new\"\n...\n"),
        (
            "\u{feff}browser:\r\n    x: 1 # why\r\n\r\n# next\r\nb: 2\r\n",
            "\u{feff}browser:\r\n    x: 1 # why\r\n    cdp_url: \"new\"\r\n\r\n# next\r\nb: 2\r\n",
        ),
        (
            "browser:\n  # note\n  'cdp_url': old # mine\n  x: 1\n",
            "browser:\n  # note\n  cdp_url: \"new\" # mine\n  x: 1\n",
        ),
        ("browser:\n  x:\n    cdp_url: deep\n", "browser:\n  x:\n    cdp_url: deep\n  cdp_url: \"new\"\n"),
        ("a: 1", "a: 1\nbrowser:\n  cdp_url: \"new\""),
        ("# empty\n{}\n", "# empty\nbrowser:\n  cdp_url: \"new\"\n"),
        ("browser: []\n", "browser:\n  cdp_url: \"new\"\n"),
        ("browser: {x: 'a #b'} # c\n", "browser: # c\n  <<: {x: 'a #b'}\n  cdp_url: \"new\"\n"),
        ("browser: {} # none\nb: 2\n", "browser: # none\n  cdp_url: \"new\"\nb: 2\n"),
        ("browser: {cdp_url: old, x: 1}\n", "browser:\n  <<: {cdp_url: old, x: 1}\n  cdp_url: \"new\"\n"),
        ("a: &a {x: 1}\nbrowser: *a\n", "a: &a {x: 1}\nbrowser:\n  <<: *a\n  cdp_url: \"new\"\n"),
    ] {
        let (home, edit) = edited(before).unwrap();
        assert_eq!(text_in(&home), after);
        assert!(ConfigFile::open(home.path()).unwrap().has("browser", "cdp_url", &"new".into()));
        assert_eq!(undone(&home, &edit), before);
    }
}

#[test]
fn the_comment_on_a_replaced_line_stays() {
    for (line, comment) in [
        ("  a: 1  # why # so\r\n", "  # why # so"),
        ("  a: 'x # y' # z", " # z"),
        ("  a: x#y", ""),
        ("  a: # none", " # none"),
    ] {
        assert_eq!(lines::trailing_comment(line), comment);
    }
}

#[test]
fn undoing_keeps_what_the_user_has_done_since() {
    let (home, edit) = edited("a: 1\n").unwrap();
    std::fs::write(Config::file(home.path()), "browser:\n    cdp_url: new\n    headed: true\na: 2\n")
        .unwrap();
    assert_eq!(undone(&home, &edit), "browser:\n    headed: true\na: 2\n");
}

#[test]
fn setting_fields_of_a_mapping_keeps_its_others_at_any_depth() {
    let home = tempfile::tempdir().unwrap();
    let value = json!({"args": ["new"], "env": {"A": "new"}});
    for (before, after) in [
        // Hermes writes the items of a list as deep as its key.
        (
            "s:\n  k:\n    args:\n    - old\n    env:\n      A: old\n      B: 1 # mine\n    timeout: 300\n",
            "s:\n  k:\n    args:\n    - \"new\"\n    env:\n      A: \"new\"\n      B: 1 # mine\n    timeout: 300\n",
        ),
        (
            "s:\n    k:\n        env: {B: 1}\n",
            "s:\n    k:\n        env:\n            <<: {B: 1}\n            A: \"new\"\n        args: [\"new\"]\n",
        ),
    ] {
        std::fs::write(Config::file(home.path()), before).unwrap();
        let mut config = ConfigFile::open(home.path()).unwrap();
        config.set("s", "k", &value).unwrap();
        assert_eq!(config.content(), after);
        assert!(config.has("s", "k", &value));
    }
}

#[test]
fn a_list_keeps_its_lines_and_comments() {
    let home = tempfile::tempdir().unwrap();
    let before = "s:\n  k: # off\n  - x # slow\n  # - y\n  - 'z' # broken\n";
    std::fs::write(Config::file(home.path()), before).unwrap();
    let mut config = ConfigFile::open(home.path()).unwrap();
    config.set("s", "k", &json!(["z", "new"])).unwrap();
    assert_eq!(config.content(), "s:\n  k: # off\n  # - y\n  - 'z' # broken\n  - \"new\"\n");
    config.set("s", "k", &json!([])).unwrap();
    assert_eq!(config.content(), "s:\n  k: [] # off\n  # - y\n");
}

#[test]
fn an_edit_that_would_change_anything_else_is_refused() {
    for text in ["browser: &b\n  x: 1\nother: *b\n", "{browser: {x: 1}}\n", "browser: off\n", "- a list\n"] {
        assert!(matches!(edited(text), Err(EditError::Intricate { .. })), "{text}");
    }
}
