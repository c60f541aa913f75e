//! DSH's home, its profiles, and where our files are in them.

use std::fs::{self, File};
use std::io::{ErrorKind, Write as _};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::manifest::Manifest;
use super::{Result, bundle, old_plugins, refuse};
use crate::os::process::Process;
use crate::os::{self, Step as _, file, typed_path};

const USUAL_PROFILE: &str = "web";
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone)]
pub(crate) struct DshHome(PathBuf);

impl DshHome {
    pub(crate) fn from_environment() -> Result<Self> {
        let given = os::variable("DSH_HOME").map(|home| typed_path(&home.to_string_lossy()));
        let Some(path) = given.or_else(|| Some(std::env::home_dir()?.join(".dsh"))) else {
            refuse!("cannot find DSH's home: set HOME or DSH_HOME");
        };
        Ok(Self(std::path::absolute(&path).step("find", &path)?))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn profiles(&self) -> Vec<DshProfile> {
        let entries = fs::read_dir(self.0.join("profiles")).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
            .into_iter()
            .map(|name| DshProfile { home: self.clone(), name })
            .filter(DshProfile::exists)
            .collect()
    }

    /// The profile asked for. Otherwise, of those that have our bundle, else of those that have the old plugin,
    /// else of all: `web` or the first.
    pub(super) fn select(&self, asked: Option<&str>) -> Result<DshProfile> {
        if let Some(name) = asked.map(str::trim) {
            if name.is_empty() || name.starts_with(['.', '-']) || name.contains(['/', '\0']) {
                refuse!("{name:.100?} is not the name of a DSH profile");
            }
            return Ok(DshProfile { home: self.clone(), name: name.to_owned() });
        }
        let all = self.profiles();
        let best = |suits: &dyn Fn(&DshProfile) -> bool| {
            all.iter()
                .filter(|profile| suits(profile))
                .min_by_key(|profile| profile.name != USUAL_PROFILE)
                .cloned()
        };
        Ok(best(&DshProfile::is_installed)
            .or_else(|| best(&|profile| profile.has_bundle(old_plugins::BRIDGE)))
            .or_else(|| best(&|_| true))
            .unwrap_or_else(|| DshProfile { home: self.clone(), name: USUAL_PROFILE.to_owned() }))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct DshProfile {
    pub(crate) home: DshHome,
    pub(crate) name: String,
}

impl DshProfile {
    pub(crate) fn folder(&self) -> PathBuf {
        self.home.0.join("profiles").join(&self.name)
    }

    pub(crate) fn exists(&self) -> bool {
        self.manifest().is_file()
    }

    pub(crate) fn check_exists(&self) -> Result<()> {
        if self.exists() {
            return Ok(());
        }
        let known: Vec<_> = self.home.profiles().into_iter().map(|profile| profile.name).collect();
        let known = if known.is_empty() {
            String::new()
        } else {
            format!(", or choose one of {} with --dsh-profile", known.join(", "))
        };
        refuse!(
            "DSH has no profile at {}; run `dsh --profile {}` once{known}",
            self.folder().display(),
            self.name
        )
    }

    pub(crate) fn is_installed(&self) -> bool {
        self.has_bundle(bundle::NAME)
    }

    pub(super) fn has_bundle(&self, name: &str) -> bool {
        Manifest::load(&self.manifest()).is_ok_and(|manifest| manifest.has_bundle(name))
    }

    pub(crate) fn settings_file(&self) -> PathBuf {
        self.folder().join("botscreen.yaml")
    }

    pub(super) fn manifest(&self) -> PathBuf {
        self.folder().join("package.json")
    }

    /// The files of the user's own rows. The later one outranks the earlier.
    pub(super) fn patches(&self) -> [PathBuf; 2] {
        [self.folder(), self.home.0.clone()].map(|folder| folder.join("cordis.patch.yml"))
    }

    pub(super) fn bundle(&self) -> PathBuf {
        self.home.0.join("botscreen").join(&self.name)
    }

    pub(super) fn bundle_link(&self) -> PathBuf {
        self.folder().join("node_modules").join(bundle::NAME)
    }

    /// The lock that DSH's own writers take: a file that has its holder's pid.
    pub(super) fn lock(&self) -> Result<Turn> {
        let path = self.manifest().with_added_extension("lock");
        // Two of us must not both take over a dead holder's lock.
        let among_ourselves = File::open(self.folder()).and_then(|folder| folder.lock().map(|()| folder));
        let among_ourselves = among_ourselves.step("lock", self.folder())?;
        let deadline = Instant::now() + LOCK_TIMEOUT;
        loop {
            let mut draft = tempfile::NamedTempFile::new_in(self.folder()).step("write in", self.folder())?;
            writeln!(draft, "{}", std::process::id()).step("write", &path)?;
            match draft.persist_noclobber(&path).map_err(|failure| failure.error) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                outcome => {
                    return Ok(outcome
                        .map(|_| Turn { path: path.clone(), _folder: among_ourselves })
                        .step("create", path)?);
                }
            }
            let holder = file::peek(&path).and_then(|pid| pid.parse().ok());
            if Instant::now() >= deadline {
                refuse!("DSH is changing this profile; try again, or remove {} if it is not", path.display());
            } else if holder.is_some_and(|pid| Process::open(pid).is_none()) {
                file::remove(&path);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

pub(super) struct Turn {
    path: PathBuf,
    _folder: File,
}

impl Drop for Turn {
    fn drop(&mut self) {
        file::remove(&self.path);
    }
}
