//! Taking typed values out of one section of `config.yaml`, with an error that names the key.

use std::collections::BTreeMap;
use std::path::Path;

use super::yaml::Node;
use super::{ConfigError, Variables};

/// A mapping whose entries are taken out as they are understood.
pub(super) struct Section<'a> {
    file: &'a Path,
    variables: &'a Variables,
    name: &'a str,
    entries: BTreeMap<String, Node>,
}

impl<'a> Section<'a> {
    pub(super) fn new(
        file: &'a Path,
        variables: &'a Variables,
        name: &'a str,
        node: Node,
    ) -> Result<Self, ConfigError> {
        match node {
            Node::Map(entries) => Ok(Self { file, variables, name, entries }),
            Node::Null => Ok(Self { file, variables, name, entries: BTreeMap::new() }),
            other => Err(refuse(file, name.to_owned(), &other, "a section of `key: value` lines")),
        }
    }

    pub(super) fn section(&mut self, name: &'a str) -> Result<Self, ConfigError> {
        Self::new(self.file, self.variables, name, self.entries.remove(name).unwrap_or(Node::Null))
    }

    /// The keys that nobody has taken.
    pub(super) fn into_keys(self) -> Vec<String> {
        self.entries.into_keys().collect()
    }

    /// Like [`Self::take_exact`], for a value whose case does not matter. `parse` gets it in lower case.
    pub(super) fn take<T>(
        &mut self,
        key: &str,
        accepted: &'static str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, ConfigError> {
        self.take_exact(key, accepted, |text| parse(&text.to_lowercase()))
    }

    /// Like [`Self::take_exact`], for a key that a variable stands in for when it is unset.
    pub(super) fn take_or_variable<T>(
        &mut self,
        key: &str,
        variable: &str,
        accepted: &'static str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, ConfigError> {
        if let Some(value) = self.take_exact(key, accepted, &parse)? {
            return Ok(Some(value));
        }
        let text = self.variables.get(variable).filter(|text| !text.trim().is_empty());
        let refusal = || ConfigError::Variable { name: variable.to_owned(), accepted };
        text.map(|text| parse(text.trim()).ok_or_else(refusal)).transpose()
    }

    /// Text whose variables are for a shell to expand.
    pub(super) fn take_as_written(
        &mut self,
        key: &str,
        accepted: &'static str,
    ) -> Result<Option<String>, ConfigError> {
        match self.entries.remove(key).unwrap_or(Node::Null) {
            Node::Null => Ok(None),
            Node::Scalar(text) => Ok(Some(text).filter(|text| !text.trim().is_empty())),
            other => Err(refuse(self.file, format!("{}.{key}", self.name), &other, accepted)),
        }
    }

    /// The error for a key that has to be set.
    pub(super) fn lacks(&self, key: &str, accepted: &'static str) -> ConfigError {
        refuse(self.file, format!("{}.{key}", self.name), &Node::Null, accepted)
    }

    /// `parse` gets the value expanded and trimmed. A blank value counts as unset.
    pub(super) fn take_exact<T>(
        &mut self,
        key: &str,
        accepted: &'static str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, ConfigError> {
        let node = self.entries.remove(key).unwrap_or(Node::Null);
        let value = match &node {
            Node::Null => return Ok(None),
            Node::Scalar(text) => match self.variables.expand(text).trim() {
                "" => return Ok(None),
                text if text.contains("${") => None,
                text => parse(text),
            },
            Node::List(_) | Node::Map(_) => None,
        };
        value.map(Some).ok_or_else(|| refuse(self.file, format!("{}.{key}", self.name), &node, accepted))
    }
}

/// Quotes the value as written: expanded, it could be a secret.
fn refuse(file: &Path, key: String, node: &Node, accepted: &'static str) -> ConfigError {
    let found = match node {
        Node::Scalar(text) => {
            let hint = if text.contains("${") { " (is that variable set, and to what?)" } else { "" };
            format!("{:?}{hint}", text.chars().take(60).collect::<String>())
        }
        Node::List(_) => "a list".to_owned(),
        Node::Map(_) => "a section".to_owned(),
        Node::Null => "not set".to_owned(),
    };
    ConfigError::Value { file: file.to_owned(), key, found, accepted }
}

pub(super) fn switch(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}
