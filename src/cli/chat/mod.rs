//! `chat list`, `chat history`, `chat send` and `chat interrupt`.

mod ask;
mod reply;

use std::fs::File;
use std::process::ExitCode;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use super::arguments::ChatCommand;
use super::output::{self, inert, printable, say};
use crate::bridges::chat::gateway::Gateways;
use crate::bridges::chat::{self, Block, Chats, Level};
use crate::hermes::Profile;
use crate::os::{self, Step as _, file};

pub(super) fn run(profile: &Profile, mut command: ChatCommand) -> anyhow::Result<ExitCode> {
    // Read before any signal is caught, so that one can end the wait.
    if let ChatCommand::Send { text } = &mut command
        && *text == ["-"]
    {
        *text = vec![std::io::read_to_string(std::io::stdin())?];
    }
    let company = if matches!(command, ChatCommand::List(_)) { None } else { Some(join_company(profile)?) };
    let runtime = os::runtime()?;
    // A gateway that has to be started lasts as long as the command.
    let chats = Chats::new(Gateways::new(None, Duration::from_hours(24)));
    let outcome = runtime.block_on(async {
        let (mut terminate, mut hang_up) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
        let (mut ctrl_c, is_send) =
            (signal(SignalKind::interrupt())?, matches!(command, ChatCommand::Send { .. }));
        let work = async {
            let outcome = dispatch(&chats, profile, command).await;
            if let Some(company) = &company {
                see_out(&chats, company).await;
            }
            outcome
        };
        // In a turn, the first Ctrl+C only interrupts it.
        let impatience = async {
            for _ in 0..=usize::from(is_send) {
                ctrl_c.recv().await;
            }
        };
        tokio::select! {
            outcome = work => outcome,
            () = impatience => Ok(ExitCode::FAILURE),
            _ = terminate.recv() => Ok(ExitCode::FAILURE),
            _ = hang_up.recv() => Ok(ExitCode::FAILURE),
        }
    });
    runtime.block_on(chats.gateways.stop_all());
    // A question may still be waiting on the terminal.
    runtime.shutdown_background();
    outcome
}

/// A lock that every command shares while it may need the profile's gateway.
fn join_company(profile: &Profile) -> os::Result<File> {
    let path = profile.root().own_lock(&format!("chat-{}", profile.name()))?;
    file::private().open(&path).and_then(|lock| lock.lock_shared().map(|()| lock)).step("lock", path)
}

/// Another client may have found the gateway that we started, and must not lose it to our exit.
async fn see_out(chats: &Chats, company: &File) {
    let mut checks = 0;
    while chats.gateways.has_started_one().await {
        if !chats.gateways.are_working().await && company.try_lock().is_ok() {
            return;
        }
        checks += 1;
        if checks == 4 {
            eprintln!(
                "botscreen: waiting for a turn to end before the gateway is stopped; Ctrl+C stops it now"
            );
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

async fn dispatch(chats: &Chats, profile: &Profile, command: ChatCommand) -> anyhow::Result<ExitCode> {
    match command {
        ChatCommand::List(format) if format.json => output::json(&chat::roster(profile.root()))?,
        ChatCommand::List(_) => {
            let rows = chat::roster(profile.root()).into_iter();
            let rows = rows.map(|bot| [bot.profile, inert(&bot.display_name), inert(&bot.description)]);
            output::table(["PROFILE", "NAME", "DESCRIPTION"], rows.collect())?;
        }
        ChatCommand::History(format) if format.json => output::json(&chats.history(profile).await?)?,
        ChatCommand::History(_) => {
            for block in chats.history(profile).await? {
                say!("{}\n", describe(&block))?;
            }
        }
        ChatCommand::Send { text } => return reply::converse(chats, profile, text.join(" ")).await,
        ChatCommand::Interrupt => {
            let outcome =
                if chats.interrupt(profile).await? { "interrupted" } else { "no turn is under way" };
            say!("{}: {outcome}", profile.name())?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(block: &Block) -> String {
    printable(&match block {
        Block::User { text } => format!("> {}", text.trim().replace('\n', "\n> ")),
        Block::Text { text } => text.trim().to_owned(),
        Block::Tool(tool) if tool.context.is_empty() => format!("[{}]", tool.name),
        Block::Tool(tool) => format!("[{}: {}]", tool.name, inert(&tool.context)),
        Block::Notice { level: Level::Interrupted, .. } => "[interrupted]".to_owned(),
        Block::Notice { text, .. } => format!("[{text}]"),
    })
}
