//! The rules of `docs/architecture.md` on which module may name which.

use std::path::PathBuf;

/// Each may import only those after it.
const MODULES: [&str; 17] = [
    "fuzz",
    "cli",
    "server",
    "mcp",
    "agent",
    "screen",
    "bridges",
    "place",
    "guest",
    "protocol",
    "state",
    "lease",
    "rfb",
    "finding",
    "http_client",
    "hermes",
    "os",
];

/// Each Rust file's path below `src/`, with its code.
fn sources() -> Vec<(PathBuf, String)> {
    let files = walkdir::WalkDir::new("src").into_iter().flatten().map(walkdir::DirEntry::into_path);
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(&path)
            .ok()
            .filter(|_| path.extension().is_some_and(|kind| kind == "rs"))?;
        let code: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        Some((path.strip_prefix("src").ok()?.with_extension(""), code.join("\n")))
    };
    files.filter_map(read).collect()
}

fn names(code: &str, module: &str) -> bool {
    let mut paths = code.split("crate::").skip(1);
    paths.any(|path| {
        let is_word = |character: char| character.is_alphanumeric() || character == '_';
        match path.strip_prefix('{') {
            Some(list) => list
                .split('}')
                .next()
                .is_some_and(|list| list.split(|c| !is_word(c)).any(|word| word == module)),
            None => path.split(|c| !is_word(c)).next() == Some(module),
        }
    })
}

#[test]
fn imports_point_down() {
    assert!(
        names("use crate::{os, place};", "place")
            && names("crate::cli::run()", "cli")
            && !names("crate::client", "cli")
    );
    for (path, code) in sources().iter().filter(|(path, _)| !path.ends_with("lib") && !path.ends_with("main"))
    {
        let rank = MODULES.iter().position(|module| path.starts_with(module));
        let mut forbidden =
            MODULES[..rank.unwrap_or_else(|| panic!("{} is in no layer", path.display()))].to_vec();
        if path.starts_with("bridges") {
            forbidden.extend(["place", "guest", "protocol", "state", "lease"]);
        }
        for module in forbidden {
            assert!(!names(code, module), "{} imports {module}", path.display());
        }
    }
}

#[test]
fn each_of_these_libraries_is_named_in_one_module() {
    let sources = sources();
    for (library, home) in [
        ("nix::", "os"),
        ("rustix::", "os"),
        ("procfs::", "os"),
        ("x11rb::", "guest/x11"),
        ("serde_yaml::", "hermes/yaml"),
        ("bollard::", "place/sandbox/docker"),
    ] {
        let names_it = |code: &String| code.replace("unix::", "").contains(library);
        let users: Vec<_> = sources.iter().filter(|(_, code)| names_it(code)).map(|(path, _)| path).collect();
        assert!(
            !users.is_empty() && users.iter().all(|path| path.starts_with(home)),
            "{library} is in {users:?}"
        );
    }
}
