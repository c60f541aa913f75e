//! Profiles: their names, and where each one's home is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::os::{self, Step, file};

const DEFAULT: &str = "default";
const RESERVED: [&str; 5] = ["hermes", "test", "tmp", "root", "sudo"];
const MAX_NAME: usize = 64;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ProfileError {
    #[error(
        "{0:?} is not a profile name: use up to {MAX_NAME} letters, digits, \"-\" and \"_\", \
         starting with a letter or digit"
    )]
    BadName(String),
    #[error("the profile name \"{0}\" is reserved")]
    Reserved(String),
    #[error("there is no profile \"{0}\"; `botscreen profile create {0}` makes one")]
    Missing(ProfileName),
    #[error("the profile \"{0}\" exists already")]
    Exists(ProfileName),
    #[error("the profile \"{0}\" can be neither renamed nor deleted")]
    Fixed(String),
    #[error("this profile is also Hermes's, and Hermes has not renamed it: {0}")]
    Hermes(String),
    #[error("{cause} (it is named in {}; choose another with -p)", file.display())]
    Active { file: PathBuf, cause: Box<Self> },
    #[error("cannot find the home folder: set HOME or HERMES_HOME")]
    Homeless,
    #[error(transparent)]
    Os(#[from] os::Error),
}

/// A name that follows Hermes's rules, and so is one harmless path component.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ProfileName(String);

impl FromStr for ProfileName {
    type Err = ProfileError;

    fn from_str(text: &str) -> Result<Self, ProfileError> {
        let name = text.trim().to_ascii_lowercase();
        let well_formed = name.len() <= MAX_NAME
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        if !well_formed {
            return Err(ProfileError::BadName(text.chars().take(2 * MAX_NAME).collect()));
        }
        if RESERVED.contains(&name.as_str()) {
            return Err(ProfileError::Reserved(name));
        }
        Ok(Self(name))
    }
}

impl fmt::Display for ProfileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One bot.
#[derive(Debug, Clone)]
pub(crate) struct Profile {
    name: ProfileName,
    /// Absolute, with symlinks resolved. It is the `profile_key` that clients compare.
    home: PathBuf,
    root: Root,
}

impl Profile {
    /// What Hermes calls a home that is neither the root nor in its `profiles` folder.
    const UNNAMED: &str = "custom";

    /// The profile that has this very home, whatever `active_profile` says.
    pub(crate) fn at(home: &Path) -> Result<Self, ProfileError> {
        let root = Root::of(home)?;
        root.select(root.launch_home.is_none().then_some(DEFAULT))
    }

    pub(crate) fn name(&self) -> &str {
        &self.name.0
    }

    /// The name by which `-p` finds this profile. A home outside the root's profiles has none.
    pub(crate) fn address(&self) -> Option<&str> {
        self.root.profile(self.name()).ok().filter(|found| found.home == self.home).map(|_| self.name())
    }

    pub(crate) fn home(&self) -> &Path {
        &self.home
    }

    pub(crate) fn root(&self) -> &Root {
        &self.root
    }

    /// Says whether Hermes is in use for this profile. It leaves these files in every home that it runs in.
    pub(crate) fn is_managed_by_hermes(&self) -> bool {
        ["SOUL.md", "state.db"].iter().any(|name| self.home.join(name).exists())
            || super::program::find().is_some()
    }

    /// Says whether `home` leads to this profile's.
    pub(crate) fn is_at(&self, home: &Path) -> bool {
        resolve(home) == self.home
    }

    /// Says whether Hermes would give this profile's name to a `home` on another file system.
    pub(crate) fn is_named_like(&self, home: &Path) -> bool {
        let name =
            home.file_name().filter(|_| home.parent().is_some_and(|parent| parent.ends_with("profiles")));
        name.map_or(Some(DEFAULT), |name| name.to_str()) == Some(self.name())
    }

    pub(crate) fn key(&self) -> String {
        self.home.to_string_lossy().into_owned()
    }
}

/// The folder that is the default profile's home and holds all the others.
#[derive(Debug, Clone)]
pub(crate) struct Root {
    path: PathBuf,
    /// `HERMES_HOME`, where it is not the root itself.
    launch_home: Option<PathBuf>,
}

impl Root {
    pub(crate) fn from_environment() -> Result<Self, ProfileError> {
        let given = os::variable("HERMES_HOME").map(|home| match home.to_str() {
            Some(text) => os::typed_path(text),
            None => home.into(),
        });
        Self::of(&given.or_else(usual_root).ok_or(ProfileError::Homeless)?)
    }

    /// Where the root is for a user with this home folder, unless `HERMES_HOME` is set.
    pub(crate) fn usual_path(user_home: impl AsRef<Path>) -> PathBuf {
        user_home.as_ref().join(".hermes")
    }

    pub(crate) fn of(home: &Path) -> Result<Self, ProfileError> {
        let home = std::path::absolute(home).step("find", home)?;
        let profiles = home.parent().filter(|parent| parent.ends_with("profiles"));
        let path = usual_root()
            .map(|usual| resolve(&usual))
            .filter(|usual| resolve(&home).starts_with(usual))
            .unwrap_or_else(|| resolve(profiles.and_then(Path::parent).unwrap_or(&home)));
        let launch_home = (resolve(&home) != path).then_some(home);
        Ok(Self { path, launch_home })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Holds what belongs to the server and to no one profile.
    pub(crate) fn own_folder(&self) -> PathBuf {
        self.path.join("botscreen")
    }

    /// The path of a lock in [`Self::own_folder`], which is made if need be.
    pub(crate) fn own_lock(&self, name: &str) -> os::Result<PathBuf> {
        file::create_private_dir(&self.own_folder())?;
        Ok(self.own_folder().join(format!("{name}.lock")))
    }

    pub(crate) fn profiles_folder(&self) -> PathBuf {
        self.path.join("profiles")
    }

    pub(super) fn active_file(&self) -> PathBuf {
        self.path.join("active_profile")
    }

    /// The profile that a command means: the one asked for, else the one that `HERMES_HOME` names,
    /// else the one in `active_profile`, else the default.
    pub(crate) fn select(&self, asked: Option<&str>) -> Result<Profile, ProfileError> {
        if let Some(name) = asked {
            return self.profile(name);
        }
        if let Some(home) = &self.launch_home {
            let named = home.file_name().and_then(|name| self.profile(name.to_str()?).ok());
            let home = resolve(home);
            let custom = Profile { name: ProfileName(Profile::UNNAMED.to_owned()), home, root: self.clone() };
            return Ok(named.filter(|named| named.home == custom.home).unwrap_or(custom));
        }
        let file = self.active_file();
        let active = file::peek(&file).filter(|name| !name.is_empty());
        self.profile(active.as_deref().unwrap_or(DEFAULT))
            .map_err(|cause| ProfileError::Active { file, cause: Box::new(cause) })
    }

    /// An existing profile. The default one always exists; its folder is made on first use.
    pub(crate) fn profile(&self, name: &str) -> Result<Profile, ProfileError> {
        let name: ProfileName = name.parse()?;
        if name.0 == DEFAULT {
            return Ok(Profile { name, home: self.path.clone(), root: self.clone() });
        }
        let home = self.profiles_folder().join(&name.0);
        if !home.is_dir() {
            return Err(ProfileError::Missing(name));
        }
        Ok(Profile { name, home: resolve(&home), root: self.clone() })
    }

    /// The default profile, then the others by name.
    pub(crate) fn profiles(&self) -> Vec<Profile> {
        let entries = std::fs::read_dir(self.profiles_folder()).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| name != DEFAULT);
        names.sort();
        let all = std::iter::once(DEFAULT).chain(names.iter().map(String::as_str));
        all.filter_map(|name| self.profile(name).ok().filter(|profile| profile.name() == name)).collect()
    }

    pub(crate) fn create(&self, name: &str) -> Result<Profile, ProfileError> {
        match self.profile(name) {
            Ok(profile) => Err(ProfileError::Exists(profile.name)),
            Err(ProfileError::Missing(name)) => {
                file::create_private_dir(&self.profiles_folder().join(&name.0))?;
                self.profile(&name.0)
            }
            Err(error) => Err(error),
        }
    }
}

fn usual_root() -> Option<PathBuf> {
    std::env::home_dir().map(Root::usual_path)
}

/// Resolves symlinks in as much of a path as exists, so that the result is the same before and
/// after the rest is created.
fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((parent, name)) => resolve(parent).join(name),
        None => path.to_owned(),
    })
}
