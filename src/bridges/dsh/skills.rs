//! Hermes's skills, under names that DSH accepts and with the user's filters and switches applied.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::json;
use sha2::{Digest as _, Sha256};

use super::{Bridge, Capability, Result, refuse, settings};
use crate::hermes::skills::{self, Skill};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    On,
    Off,
    /// By Hermes, or by a category filter. A switch makes no difference.
    Hidden,
}

#[derive(Debug, Serialize)]
pub(crate) struct Offer {
    /// In DSH.
    pub(crate) name: String,
    hermes_name: String,
    pub(crate) description: String,
    pub(crate) category: String,
    path: String,
    folder: String,
    pub(crate) state: State,
    /// Why it is hidden.
    pub(crate) reason: Option<String>,
    #[serde(skip)]
    skill: Skill,
}

impl Offer {
    fn is_called(&self, name: &str) -> bool {
        name == self.name || name == self.hermes_name
    }
}

impl Bridge {
    pub(crate) fn skills(&self) -> Result<Vec<Offer>> {
        let settings = self.settings()?.skills()?;
        let found = skills::find(self.existing_bot()?.home())?;
        // A skill whose name is fine as it is keeps it.
        let mut taken: HashSet<_> = found.iter().map(|skill| skill.name.clone()).collect();
        let offer = |skill: Skill| {
            let mut name = slug(&skill.name);
            if name != skill.name && (name.is_empty() || !taken.insert(name.clone())) {
                name = slug(&format!("{name} skill {}", hex::encode(&Sha256::digest(&skill.name)[..3])));
            }
            let reason = skill.hidden.clone().or_else(|| filtered(&settings, &skill.category));
            let is_off = settings.disabled.iter().any(|off| *off == name || *off == skill.name);
            Offer {
                name,
                hermes_name: skill.name.clone(),
                // DSH insists on one.
                description: if skill.description.is_empty() { &skill.name } else { &skill.description }
                    .clone(),
                category: skill.category.clone(),
                path: skill.file().to_string_lossy().into_owned(),
                folder: skill.folder.to_string_lossy().into_owned(),
                state: if reason.is_some() {
                    State::Hidden
                } else if is_off {
                    State::Off
                } else {
                    State::On
                },
                reason,
                skill,
            }
        };
        Ok(found.into_iter().map(offer).collect())
    }

    /// The skills that DSH gets.
    pub(crate) fn catalog(&self) -> Result<Vec<Offer>> {
        if !self.offers(Capability::Skills) {
            return Ok(Vec::new());
        }
        Ok(self.skills()?.into_iter().filter(|offer| offer.state == State::On).collect())
    }

    pub(crate) fn skill_instructions(&self, name: &str) -> Result<String> {
        match self.catalog()?.iter().find(|offer| offer.name == name) {
            Some(offer) => Ok(offer.skill.instructions()?),
            None => refuse!("the skill {name:?} is gone, or has been switched off"),
        }
    }

    pub(crate) fn switch_skills(&self, names: &[String], is_on: bool) -> Result<()> {
        self.configure(|| {
            let (offers, mut disabled) = (self.skills()?, self.settings()?.skills()?.disabled);
            for name in names {
                let Some(offer) = offers.iter().find(|offer| offer.is_called(name)) else {
                    refuse!("there is no skill {name:?}; `botscreen dsh skills` lists them");
                };
                if is_on {
                    disabled.retain(|off| !offer.is_called(off));
                } else if !disabled.iter().any(|off| offer.is_called(off)) {
                    disabled.push(offer.hermes_name.clone());
                }
            }
            Ok(vec![(Capability::Skills.section(), "disabled", json!(disabled))])
        })
    }
}

/// DSH takes only lower-case letters and digits, with single hyphens between them.
fn slug(name: &str) -> String {
    let words =
        name.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

fn filtered(settings: &settings::Skills, category: &str) -> Option<String> {
    let is_in =
        |prefixes: &[String]| prefixes.iter().any(|prefix| format!("{category}/").starts_with(prefix.trim()));
    if is_in(&settings.exclude) {
        Some("its category is in skills.exclude".to_owned())
    } else {
        (!settings.include.is_empty() && !is_in(&settings.include))
            .then(|| "its category is not in skills.include".to_owned())
    }
}
