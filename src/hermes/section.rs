//! Taking typed values out of one section of a YAML file, with an error that names the key.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::yaml::Node;
use super::{ConfigError, Variables};

/// A mapping whose entries are taken out as they are understood.
pub(crate) struct Section<'a> {
    file: &'a Path,
    pub(super) variables: &'a Variables,
    /// The keys that lead here, each with a dot after it.
    prefix: String,
    entries: BTreeMap<String, Node>,
    /// The keys that have been asked for.
    known: Vec<String>,
}

impl<'a> Section<'a> {
    pub(super) fn new(
        file: &'a Path,
        variables: &'a Variables,
        prefix: String,
        node: Node,
    ) -> Result<Self, ConfigError> {
        let entries = match node {
            Node::Map(entries) => entries,
            Node::Null => BTreeMap::new(),
            other => {
                let name = prefix.strip_suffix('.').unwrap_or("the top level");
                let accepted = "a section of `key: value` lines";
                return Err(match other {
                    // Within a section, it may be a header or a variable with its secret.
                    Node::Scalar(_) if name.contains('.') => ConfigError::Value {
                        file: file.to_owned(),
                        key: name.to_owned(),
                        found: "one line".to_owned(),
                        accepted,
                    },
                    other => refuse(file, name.to_owned(), &other, accepted),
                });
            }
        };
        Ok(Self { file, variables, prefix, entries, known: Vec::new() })
    }

    pub(crate) fn section(&mut self, name: &str) -> Result<Self, ConfigError> {
        Self::new(self.file, self.variables, format!("{}{name}.", self.prefix), self.remove(name))
    }

    /// The keys that nobody has taken.
    pub(super) fn keys(&self) -> Vec<String> {
        self.entries.keys().cloned().collect()
    }

    /// The keys that were asked for here, and stand in the section around this one.
    pub(super) fn strays_in(&self, outer: &Self) -> impl Iterator<Item = String> {
        self.known
            .iter()
            .filter(|key| outer.entries.contains_key(*key))
            .map(|key| format!("{key} (not indented)"))
    }

    /// Says whether the key is there, even with no value.
    pub(super) fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    /// The error for a value that must not be quoted.
    pub(super) fn refuse_secret(&self, key: &str, found: &str, accepted: &'static str) -> ConfigError {
        ConfigError::Value {
            file: self.file.to_owned(),
            key: format!("{}{key}", self.prefix),
            found: found.to_owned(),
            accepted,
        }
    }

    /// Accepts a key that is read elsewhere.
    pub(crate) fn skip(&mut self, key: &str) {
        self.remove(key);
    }

    pub(crate) fn refuse_the_rest(self) -> Result<(), ConfigError> {
        let Some(key) = self.entries.keys().next() else { return Ok(()) };
        Err(ConfigError::Unknown {
            file: self.file.to_owned(),
            key: format!("{}{key:.60}", self.prefix),
            known: self.known.join(", "),
        })
    }

    /// What is left, as written.
    pub(super) fn to_json(&self) -> serde_json::Value {
        serde_json::json!(self.entries)
    }

    /// Like Hermes, it leaves a variable that is unset as written.
    pub(crate) fn take_text(&mut self, key: &str) -> Result<Option<String>, ConfigError> {
        let text =
            self.take_as_written(key, "text")?.map(|text| self.variables.expand(&text).trim().to_owned());
        Ok(text.filter(|text| !text.is_empty()))
    }

    /// One word is a list of one.
    pub(crate) fn take_list(&mut self, key: &str) -> Result<Vec<String>, ConfigError> {
        let node = self.remove(key);
        let texts: Option<_> =
            node.items().iter().map(|item| Some(self.variables.expand(item.text()?))).collect();
        texts.ok_or_else(|| self.refuse(key, &node, "a list of texts"))
    }

    /// Like [`Self::take_list`], for items that have to be parsed.
    pub(super) fn take_each<T>(
        &mut self,
        key: &str,
        accepted: &'static str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Vec<T>, ConfigError> {
        let node = self.remove(key);
        let value = |item: &Node| {
            item.text()
                .and_then(|text| parse(&self.variables.expand(text)))
                .ok_or_else(|| self.refuse(key, item, accepted))
        };
        node.items().iter().map(value).collect()
    }

    pub(super) fn take_map(&mut self, key: &str) -> Result<BTreeMap<String, String>, ConfigError> {
        let section = self.section(key)?;
        let text = |(name, node): (&String, &Node)| match node {
            Node::Scalar(text) => Ok((name.clone(), self.variables.expand(text))),
            Node::Null => Ok((name.clone(), String::new())),
            other => Err(section.refuse(name, other, "text")),
        };
        section.entries.iter().map(text).collect()
    }

    /// Like [`Self::take_exact`], for a value whose case does not matter. `parse` gets it in lower case.
    pub(crate) fn take<T>(
        &mut self,
        key: &str,
        accepted: &'static str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, ConfigError> {
        self.take_exact(key, accepted, |text| parse(&text.to_lowercase()))
    }

    /// Like [`Self::take_exact`], for a key that a variable stands in for when it is unset.
    pub(crate) fn take_or_variable<T>(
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
    pub(crate) fn take_as_written(
        &mut self,
        key: &str,
        accepted: &'static str,
    ) -> Result<Option<String>, ConfigError> {
        match self.remove(key) {
            Node::Null => Ok(None),
            Node::Scalar(text) => Ok(Some(text).filter(|text| !text.trim().is_empty())),
            other => Err(self.refuse(key, &other, accepted)),
        }
    }

    /// The error for a key that has to be set.
    pub(crate) fn lacks(&self, key: &str, accepted: &'static str) -> ConfigError {
        self.refuse(key, &Node::Null, accepted)
    }

    /// `parse` gets the value expanded and trimmed. A blank value counts as unset.
    pub(crate) fn take_exact<T>(
        &mut self,
        key: &str,
        accepted: &'static str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, ConfigError> {
        let node = self.remove(key);
        let value = match &node {
            Node::Null => return Ok(None),
            Node::Scalar(text) => match self.variables.expand(text).trim() {
                "" => return Ok(None),
                text if text.contains("${") => None,
                text => parse(text),
            },
            Node::List(_) | Node::Map(_) => None,
        };
        value.map(Some).ok_or_else(|| self.refuse(key, &node, accepted))
    }

    fn remove(&mut self, key: &str) -> Node {
        self.known.push(key.to_owned());
        self.entries.remove(key).unwrap_or(Node::Null)
    }

    fn refuse(&self, key: &str, node: &Node, accepted: &'static str) -> ConfigError {
        refuse(self.file, format!("{}{key}", self.prefix), node, accepted)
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

pub(crate) fn switch(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

pub(crate) fn count(text: &str) -> Option<usize> {
    text.replace('_', "").parse().ok()
}

/// More than none, and at most a day.
pub(crate) fn seconds(text: &str) -> Option<Duration> {
    let seconds: f64 = text.replace('_', "").parse().ok()?;
    (seconds > 0.0).then(|| Duration::from_secs_f64(seconds.min(86_400.0)))
}
