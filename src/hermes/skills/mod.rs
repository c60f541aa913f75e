//! The skills of a profile, found and hidden by Hermes's rules.

mod page;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use self::page::Page;
use super::{ConfigError, Document};
use crate::os::{self, file};

const FILE: &str = "SKILL.md";
const MAX_FILE: u64 = 1024 * 1024;
const MAX_DEPTH: usize = 16;

/// Of files and folders in one tree. Links between folders can multiply them without end.
const MAX_ENTRIES: usize = 100_000;

const NEVER_ENTERED: &str = ".git .github .hub .archive .venv venv node_modules site-packages __pycache__ .tox .nox \
    .pytest_cache .mypy_cache .ruff_cache";

/// The folders that hold a skill's own files.
const SUPPORT: [&str; 4] = ["references", "templates", "assets", "scripts"];

#[derive(Debug, Clone)]
pub(crate) struct Skill {
    pub(crate) name: String,
    pub(crate) description: String,
    /// The folders between the tree's root and the skill's own, joined by `/`.
    pub(crate) category: String,
    pub(crate) folder: PathBuf,
    /// Why Hermes does not offer it.
    pub(crate) hidden: Option<String>,
}

impl Skill {
    pub(crate) fn file(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    /// The text after the front matter, with the skill's folder filled in.
    pub(crate) fn instructions(&self) -> os::Result<String> {
        Ok(read(&self.file())?.body.replace("${HERMES_SKILL_DIR}", &self.folder.to_string_lossy()))
    }
}

/// Every skill in Hermes's order: the home's own tree, then each of `skills.external_dirs`.
pub(crate) fn find(home: &Path) -> Result<Vec<Skill>, ConfigError> {
    let config = Document::of_home(home)?;
    let mut settings = config.top()?.section("skills")?;
    let mut disabled = settings.take_list("disabled")?;
    if let Some(platform) = config.variables.get("HERMES_PLATFORM") {
        disabled.extend(settings.section("platform_disabled")?.take_list(&platform)?);
    }
    let external = settings.take_list("external_dirs")?.into_iter().map(|folder| {
        let variable = |name: &str| config.variables.get(name);
        home.join(&*shellexpand::tilde(&shellexpand::env_with_context_no_errors(folder.trim(), variable)))
    });

    let mut names = HashSet::new();
    let mut skills = Vec::new();
    for root in std::iter::once(home.join("skills")).chain(external) {
        for folder in folders(&root) {
            let mut skill = describe(&root, folder);
            if disabled
                .iter()
                .any(|name| *name == skill.name || skill.folder.file_name() == Some(name.as_ref()))
            {
                skill.hidden = Some("it is in Hermes's skills.disabled".to_owned());
            } else if skill.hidden.is_none() && !names.insert(skill.name.clone()) {
                skill.hidden = Some("an earlier skill has the same name".to_owned());
            }
            skills.push(skill);
        }
    }
    Ok(skills)
}

fn folders(root: &Path) -> Vec<PathBuf> {
    let may_enter = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_support = SUPPORT.contains(&&*name) && entry.path().with_file_name(FILE).exists();
        entry.depth() == 0 || !(is_support || NEVER_ENTERED.split_whitespace().any(|never| never == name))
    };
    let walk = WalkDir::new(root).follow_links(true).max_depth(MAX_DEPTH).into_iter().filter_entry(may_enter);
    let files = walk.take(MAX_ENTRIES).flatten().filter(|entry| entry.file_name() == FILE);
    let mut files: Vec<_> = files.map(|entry| entry.into_path().into_os_string()).collect();
    files.sort();
    files.iter().filter_map(|file| Some(Path::new(file).parent()?.to_owned())).collect()
}

fn describe(root: &Path, folder: PathBuf) -> Skill {
    let (page, unreadable) = match read(&folder.join(FILE)) {
        Ok(page) => (page, None),
        Err(error) => (Page::default(), Some(error.to_string())),
    };
    let category = folder.strip_prefix(root).ok().and_then(Path::parent).unwrap_or(Path::new(""));
    Skill {
        name: page
            .name()
            .unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into_owned()),
        description: page.description(),
        category: category.to_string_lossy().into_owned(),
        hidden: unreadable.or_else(|| unsuited(&page)),
        folder,
    }
}

fn read(file: &Path) -> os::Result<Page> {
    Ok(Page::parse(&file::read_utf8(file, MAX_FILE)?.unwrap_or_default()))
}

fn unsuited(page: &Page) -> Option<String> {
    let exists = |paths: &[&str]| paths.iter().any(|path| Path::new(path).exists());
    let applies = |key, is_here: &dyn Fn(&str) -> bool| {
        let wanted = page.list(key);
        let suits = wanted.is_empty() || wanted.iter().any(|word| is_here(word));
        (!suits).then(|| format!("it is only for {}", wanted.join(", ")))
    };
    applies("platforms", &|platform| platform == "linux").or_else(|| {
        applies("environments", &|environment| match environment {
            "kanban" => false,
            "docker" => exists(&["/.dockerenv", "/run/.containerenv"]),
            "s6" => exists(&["/run/s6", "/package/admin/s6-overlay"]),
            _ => true,
        })
    })
}
