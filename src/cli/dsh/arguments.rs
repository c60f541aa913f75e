//! The commands under `dsh`. The doc comments here are the `--help` text.

use std::time::Duration;

use clap::{Args, Subcommand};

use crate::bridges::dsh::Capability;
use crate::bridges::dsh::import::Mode;
use crate::cli::arguments::{Format, parse_duration};
use crate::server;

#[derive(Debug, Args)]
pub(in crate::cli) struct DshArguments {
    /// The profile of DSH [default: the one that has the bundle, else `web`]
    #[arg(long, global = true, value_name = "NAME")]
    pub(super) dsh_profile: Option<String>,

    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Add the bundle to a profile of DSH, in place of the older Hermes plugins
    Install(Trial),
    /// Remove the bundle; its settings stay
    Uninstall(Trial),
    /// Turn capabilities or single skills on
    Enable(Switches),
    /// Turn capabilities or single skills off
    Disable(Switches),
    /// Give DSH the MCP servers of Hermes
    #[command(subcommand)]
    Mcp(McpCommand),
    /// Serve the bot's tools over MCP on stdin and stdout
    Tools,
    /// Try each capability, and say how to fix what is wrong
    Doctor(Format),
    /// List Hermes's skills, and whether DSH gets each
    Skills(Format),
    /// Show the memory, with each entry's origin
    Memory(Format),
    /// Load Hermes's memory provider and list its tools
    Provider(Format),
    /// Print the text that goes into DSH's system prompt
    Prompt,
    /// Carry the summaries of DSH's conversations into Hermes's memory
    Import(ImportFlags),

    /// For the bundle: the skills that DSH gets, or the text of one
    #[command(hide = true)]
    Catalog { skill: Option<String> },
    /// For the bundle: serve the pane until stdin ends
    #[command(hide = true)]
    Pane {
        #[arg(long, value_parser = server::parse_origin)]
        frame_origin: String,
    },
}

#[derive(Debug, Subcommand)]
pub(super) enum McpCommand {
    /// Show where DSH's rows differ from Hermes's servers
    Status(Format),
    /// Write one row for each of Hermes's servers
    Sync(Trial),
    /// Remove those rows
    Clear(Trial),
    /// Speak MCP on stdin and stdout for one server, as its row has DSH do
    Run { name: String },
}

#[derive(Debug, Clone, Copy, Args)]
pub(super) struct Trial {
    /// Show what would change, and write nothing
    #[arg(long)]
    pub(super) dry_run: bool,
}

#[derive(Debug, Args)]
#[group(required = true)]
pub(super) struct Switches {
    #[arg(value_name = "CAPABILITY", ignore_case = true)]
    pub(super) capabilities: Vec<Capability>,

    /// One of Hermes's skills; it can be repeated
    #[arg(long = "skill", value_name = "NAME")]
    pub(super) skills: Vec<String>,
}

#[derive(Debug, Args)]
pub(super) struct ImportFlags {
    /// Go on, and import each new summary as DSH writes it
    #[arg(long, alias = "daemon", conflicts_with = "dry_run")]
    pub(super) watch: bool,

    /// The old tool's name for the default
    #[arg(long, hide = true, conflicts_with = "watch")]
    once: bool,

    #[arg(long, value_enum, default_value_t)]
    pub(super) mode: Mode,

    /// How long Hermes may take over one summary in chat mode
    #[arg(long, value_name = "TIME", default_value = "240s", value_parser = parse_duration)]
    pub(super) chat_timeout: Duration,

    #[command(flatten)]
    pub(super) trial: Trial,
}
