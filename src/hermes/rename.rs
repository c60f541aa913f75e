//! Moving and removing a profile's home.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use super::profile::ProfileName;
use super::{ConfigFile, Profile, ProfileError, program};
use crate::os::{self, Step as _, file};

/// Hermes puts these in a home that it makes or runs in.
const MARKS_OF_HERMES: [&str; 6] = ["SOUL.md", "state.db", "profile.yaml", "memories", "sessions", "skills"];

impl Profile {
    /// Says whether Hermes has anything in this home.
    pub(crate) fn is_also_of_hermes(&self) -> bool {
        MARKS_OF_HERMES.iter().any(|name| self.home().join(name).exists())
            || ConfigFile::open(self.home()).is_ok_and(|config| config.entry("model", "default").is_some())
    }

    /// Where the root lists the home. Only a profile that is listed can be renamed or deleted.
    pub(crate) fn listed_path(&self) -> Result<PathBuf, ProfileError> {
        let name = self.address().filter(|_| self.home() != self.root().path());
        name.map(|name| self.root().profiles_folder().join(name))
            .ok_or_else(|| ProfileError::Fixed(self.name().to_owned()))
    }

    /// Fails unless [`Self::rename`] can be expected to work.
    pub(crate) fn check_rename(&self, name: &str) -> Result<ProfileName, ProfileError> {
        self.listed_path()?;
        let name: ProfileName = name.parse()?;
        if self.root().profile(&name.to_string()).is_ok()
            || self.root().profiles_folder().join(name.to_string()).is_symlink()
        {
            Err(ProfileError::Exists(name))
        } else if self.is_also_of_hermes() && program::find().is_none() {
            Err(ProfileError::Hermes(
                "its program was not found; put it on PATH, or set HERMES_EXE".to_owned(),
            ))
        } else {
            Ok(name)
        }
    }

    /// Hermes also renames its alias, its service and its memory's settings, so a profile of its own goes through its command.
    pub(crate) fn rename(&self, name: &str) -> Result<Self, ProfileError> {
        let (name, root) = (self.check_rename(name)?.to_string(), self.root());
        if let Some(mut hermes) =
            program::command(&root.profile("default")?).filter(|_| self.is_also_of_hermes())
        {
            let said = hermes.args(["profile", "rename", self.name(), &name]).stdin(Stdio::null()).output();
            let said = said.step("run", hermes.get_program())?;
            let cause = os::quote(&String::from_utf8_lossy(&[said.stdout, said.stderr].concat()));
            return root.profile(&name).map_err(|_| ProfileError::Hermes(cause));
        }
        fs::rename(self.listed_path()?, root.profiles_folder().join(&name)).step("rename", self.home())?;
        self.replace_as_active(&name)?;
        root.profile(&name)
    }

    /// Of a home that is a link, only the link goes.
    pub(crate) fn remove(&self) -> Result<(), ProfileError> {
        let path = self.listed_path()?;
        fs::remove_dir_all(&path).step("remove", path)?;
        self.replace_as_active("")
    }

    fn replace_as_active(&self, name: &str) -> Result<(), ProfileError> {
        let active = self.root().active_file();
        if file::peek(&active).is_some_and(|named| named.eq_ignore_ascii_case(self.name())) {
            file::save(&active, format!("{name}\n"))?;
        }
        Ok(())
    }
}
