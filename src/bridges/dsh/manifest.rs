//! A DSH profile's `package.json`, which lists its bundles.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Result, refuse};
use crate::os::file;

const MAX_FILE: u64 = 1024 * 1024;

type Object = IndexMap<String, Json>;

/// JSON that keeps the order of its keys.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Json {
    Object(Object),
    List(Vec<Json>),
    Other(Value),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Manifest {
    path: PathBuf,
    top: Object,
}

impl Manifest {
    pub(super) fn load(path: &Path) -> Result<Self> {
        match serde_json::from_str(&file::read_utf8(path, MAX_FILE)?.unwrap_or_default()) {
            Ok(top) => Ok(Self { path: path.to_owned(), top }),
            Err(error) => refuse!("{} is not a JSON object: {error}", path.display()),
        }
    }

    pub(super) fn text(&self) -> String {
        serde_json::to_string_pretty(&self.top).expect("its keys are strings") + "\n"
    }

    pub(super) fn has_bundle(&self, name: &str) -> bool {
        self.clone().bundles().is_ok_and(|bundles| bundles.contains(&string(name)))
    }

    pub(super) fn has_dependency(&self, name: &str) -> bool {
        matches!(self.top.get("dependencies"), Some(Json::Object(dependencies)) if dependencies.contains_key(name))
    }

    pub(super) fn set_bundle(&mut self, name: &str, is_wanted: bool) -> Result<()> {
        let (bundles, name) = (self.bundles()?, string(name));
        if !is_wanted {
            bundles.retain(|bundle| *bundle != name);
        } else if !bundles.contains(&name) {
            bundles.push(name);
        }
        Ok(())
    }

    pub(super) fn set_dependency(&mut self, name: &str, source: Option<&str>) -> Result<()> {
        let dependencies = object(&self.path, &mut self.top, "dependencies")?;
        match source {
            Some(source) => dependencies.insert(name.to_owned(), string(source)),
            None => dependencies.shift_remove(name),
        };
        Ok(())
    }

    fn bundles(&mut self) -> Result<&mut Vec<Json>> {
        let profile = object(&self.path, object(&self.path, &mut self.top, "dsh")?, "profile")?;
        match profile.get_mut("bundles") {
            Some(Json::List(bundles)) => Ok(bundles),
            _ => refuse!("{} has no list at dsh.profile.bundles", self.path.display()),
        }
    }
}

fn string(text: &str) -> Json {
    Json::Other(text.into())
}

fn object<'a>(path: &Path, parent: &'a mut Object, key: &str) -> Result<&'a mut Object> {
    match parent.entry(key.to_owned()).or_insert_with(|| Json::Object(Object::new())) {
        Json::Object(object) => Ok(object),
        _ => refuse!("{}: `{key}` is not an object", path.display()),
    }
}
