//! A YAML file of settings, read as it is now.

use std::path::{Path, PathBuf};

use super::section::Section;
use super::yaml::{self, Node};
use super::{Config, ConfigError, Variables};
use crate::os::file;

pub(super) const MAX_FILE: u64 = 1024 * 1024;

pub(crate) struct Document {
    file: PathBuf,
    pub(super) variables: Variables,
    root: Node,
}

impl Document {
    /// A missing file is an empty one.
    pub(crate) fn load(file: &Path, variables: Variables) -> Result<Self, ConfigError> {
        let text = file::read_text(file, MAX_FILE)?.unwrap_or_default();
        let root =
            yaml::parse(&text).map_err(|cause| ConfigError::Syntax { file: file.to_owned(), cause })?;
        Ok(Self { file: file.to_owned(), variables, root })
    }

    /// One that is in no file, and has no variables of its own.
    pub(super) fn of_text(text: &str) -> Result<Self, ConfigError> {
        let root = yaml::parse(text).map_err(|cause| ConfigError::Syntax { file: PathBuf::new(), cause })?;
        Ok(Self { file: PathBuf::new(), variables: Variables::default(), root })
    }

    /// A home's `config.yaml`.
    pub(crate) fn of_home(home: &Path) -> Result<Self, ConfigError> {
        Self::load(&Config::file(home), Variables::load(home)?)
    }

    pub(crate) fn top(&self) -> Result<Section<'_>, ConfigError> {
        Section::new(&self.file, &self.variables, String::new(), self.root.clone())
    }
}
