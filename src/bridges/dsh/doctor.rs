//! Tries each capability, and says what is wrong with it.

use std::path::Path;

use super::provider::Provider;
use super::skills::State;
use super::{Bridge, Capability, Error, Result, bundle, old_plugins, servers};
use crate::finding::Finding;
use crate::finding::Verdict::{self, Fine, Problem, Warning};
use crate::hermes::conversations::{self, Conversations};
use crate::hermes::memory::Store;
use crate::hermes::scan::{Scanner, Scope};
use crate::hermes::{Profile, cron, provider};

pub(crate) fn examine(bridge: &Bridge) -> Vec<Finding> {
    let mut findings = vec![installation(bridge).on("bundle")];
    let bot = match bridge.existing_bot() {
        Ok(bot) => bot,
        Err(error) => {
            findings.push(
                Problem(error.to_string(), "Correct that, here or on the settings page.".to_owned())
                    .on("Hermes"),
            );
            return findings;
        }
    };
    let mut scanner = Scanner::new(&bot);
    scanner.objection("", Scope::Memory);
    let hermes = match scanner.failure() {
        None => Fine(bot.key()),
        Some(error) => Warning(
            error.to_string(),
            "Until then, memory is checked only for invisible characters.".to_owned(),
        ),
    };
    findings.push(hermes.on("Hermes"));
    for capability in Capability::all() {
        let verdict =
            match bridge.bot_for(capability).and_then(|bot| check(bridge, capability, &bot, &mut scanner)) {
                Ok(verdict) => verdict,
                Err(Error::Off(_)) => Fine("off".to_owned()),
                Err(error) => Problem(
                    error.to_string(),
                    format!("Correct that, or run `botscreen dsh disable {capability}`."),
                ),
            };
        findings.push(verdict.on(capability));
    }
    findings
}

fn installation(bridge: &Bridge) -> Verdict {
    let profile = &bridge.dsh;
    let again = format!("Run `botscreen dsh install --dsh-profile {}`, then restart DSH.", profile.name);
    let rows = bundle::rows(profile);
    let program = rows.first().and_then(|row| row.config["command"].as_str());
    let is_current = |(path, text): &(std::path::PathBuf, String)| {
        std::fs::read_to_string(path).is_ok_and(|found| found == *text)
    };
    if !profile.is_installed() {
        Problem(format!("it is not installed in {}", profile.folder().display()), again)
    } else if !profile.bundle_link().exists() || !program.is_some_and(|program| Path::new(program).exists()) {
        Problem("it is incomplete, or botscreen has been moved".to_owned(), again)
    } else if profile.has_bundle(old_plugins::BRIDGE) {
        Problem(format!("{} is loaded too, and the two collide", old_plugins::BRIDGE), again)
    } else if !bundle::scripts(profile).iter().all(is_current) {
        Warning("it is from another version of botscreen".to_owned(), again)
    } else {
        Fine(format!("installed in {}", profile.folder().display()))
    }
}

fn check(bridge: &Bridge, capability: Capability, bot: &Profile, scanner: &mut Scanner) -> Result<Verdict> {
    Ok(match capability {
        Capability::Persona => Fine(format!("{} bytes", bridge.persona(bot, scanner)?.len())),
        Capability::Memory => memory(bot, scanner)?,
        Capability::MemoryWrites if bridge.settings()?.memory_is_read_only()? => Fine("read-only".to_owned()),
        Capability::MemoryWrites => {
            match Store::both(bot.home())?.iter().find_map(|store| store.check_writable().err()) {
                Some(error) => {
                    Warning(error.to_string(), "Change that in Hermes if DSH is to write there.".to_owned())
                }
                None => Fine("on".to_owned()),
            }
        }
        Capability::Skills => {
            let skills = bridge.skills()?;
            Fine(format!(
                "{} of {} are offered",
                skills.iter().filter(|skill| skill.state == State::On).count(),
                skills.len()
            ))
        }
        Capability::Mcp => {
            let servers = bridge.servers()?;
            let drifted: Vec<_> = servers
                .iter()
                .filter(|server| server.has_drifted())
                .map(|server| server.name.as_str())
                .collect();
            let skipped = servers.iter().filter(|server| server.state == servers::State::Skipped).count();
            if drifted.is_empty() && skipped > 0 {
                Fine(format!(
                    "in step with Hermes, but for {skipped} left out; `botscreen dsh mcp status` says why"
                ))
            } else if drifted.is_empty() {
                Fine("in step with Hermes".to_owned())
            } else {
                Warning(
                    format!("drift: {}", drifted.join(", ")),
                    "Run `botscreen dsh mcp sync`, then restart DSH.".to_owned(),
                )
            }
        }
        Capability::Viking => match bridge.viking().and_then(|viking| viking.check()) {
            Ok(answer) => Fine(answer),
            Err(error) if provider::name(bot.home())?.as_deref() == Some("openviking") => return Err(error),
            Err(error) => Warning(
                error.to_string(),
                "If you do not use it, run `botscreen dsh disable viking`.".to_owned(),
            ),
        },
        Capability::Provider => {
            let report = Provider::new(bridge.clone()).report();
            let tools: Vec<_> = report.tools.iter().map(|tool| tool.name.as_str()).collect();
            let working = Fine(format!("{}: {}", report.name.unwrap_or_default(), tools.join(", ")));
            report.error.map_or(Ok(working), |error| Err(Error::Refused(error)))?
        }
        Capability::History => {
            let has_conversations = conversations::file(bot.home()).exists()
                && !Conversations::open(bot.home())?.search("", false, 1)?.is_empty();
            let conversations =
                if has_conversations { "conversations can be searched" } else { "no conversations yet" };
            Fine(format!("cron jobs: {}; {conversations}", cron::jobs(bot.home())?.len()))
        }
        Capability::Screen => Fine("on; `botscreen doctor` checks the screen itself".to_owned()),
    })
}

fn memory(bot: &Profile, scanner: &mut Scanner) -> Result<Verdict> {
    let mut entries = Vec::new();
    for store in Store::both(bot.home())? {
        entries.extend(store.read()?);
    }
    Ok(match entries.iter().find_map(|entry| Some((entry, scanner.objection(entry, Scope::Memory)?))) {
        Some((entry, rules)) => Warning(
            format!("Hermes's scanner blocks \"{entry:.60}\" ({rules})"),
            "Reword or remove that entry.".to_owned(),
        ),
        None => Fine(format!("entries: {}", entries.len())),
    })
}
