//! `dsh skills`, `dsh memory`, `dsh provider` and `dsh mcp status`.

use std::process::ExitCode;

use serde::Serialize;

use crate::bridges::dsh::Bridge;
use crate::bridges::dsh::memory::Origin;
use crate::bridges::dsh::provider::Provider;
use crate::cli::arguments::Format;
use crate::cli::output::{self, inert, printable, say};

pub(super) fn skills(bridge: &Bridge, format: Format) -> anyhow::Result<()> {
    let skills = bridge.skills()?;
    if format.json {
        return output::json(&skills);
    }
    let rows = skills.iter().map(|skill| {
        let about = format!("{:.70}", skill.reason.as_ref().unwrap_or(&skill.description));
        [&skill.name, &word(&skill.state), &skill.category, &about].map(|cell| inert(cell))
    });
    Ok(output::table(["SKILL", "STATE", "CATEGORY", "ABOUT"], rows.collect())?)
}

pub(super) fn servers(bridge: &Bridge, format: Format) -> anyhow::Result<()> {
    let servers = bridge.servers()?;
    if format.json {
        return output::json(&servers);
    }
    let rows = servers.into_iter().map(|server| {
        [server.name, word(&server.state), server.detail.unwrap_or_default()].map(|cell| inert(&cell))
    });
    Ok(output::table(["SERVER", "STATE", "DETAIL"], rows.collect())?)
}

pub(super) fn memory(bridge: &Bridge, format: Format) -> anyhow::Result<()> {
    let stores = bridge.memory_usage()?;
    if format.json {
        return output::json(&stores);
    }
    for store in stores {
        let count = |origin: Origin| {
            format!(
                "{} {}",
                store.entries.iter().filter(|entry| entry.origin == origin).count(),
                origin.label()
            )
        };
        let off = if store.enabled { "" } else { "; off in Hermes" };
        say!(
            "{}: {} of {} characters; {}{off}",
            store.file,
            store.used,
            store.budget,
            Origin::ALL.map(count).join(", ")
        )?;
        store.entries.iter().try_for_each(|entry| say!("{}", printable(&entry.as_item())))?;
    }
    Ok(())
}

/// The status is 1 if Hermes names a provider that does not load.
pub(super) fn provider(bridge: Bridge, format: Format) -> anyhow::Result<ExitCode> {
    let report = Provider::new(bridge).report();
    if format.json {
        output::json(&report)?;
    } else if let Some(error) = &report.error {
        say!("{}", inert(error))?;
    } else {
        let state = if report.enabled { "on" } else { "off; `botscreen dsh enable provider` turns it on" };
        say!("{}: {state}", report.name.as_deref().unwrap_or_default())?;
        let rows =
            report.tools.iter().map(|tool| [inert(&tool.name), format!("{:.80}", inert(&tool.description))]);
        output::table(["TOOL", "ABOUT"], rows.collect())?;
    }
    Ok(if report.name.is_some() && report.error.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// A state as JSON names it.
fn word(state: &impl Serialize) -> String {
    serde_json::json!(state).as_str().unwrap_or_default().to_owned()
}
