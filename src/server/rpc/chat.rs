//! `botscreen.chat.*`. `docs/chat.md` describes the methods and events.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::ws::Utf8Bytes;
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::caller::{Caller, Turns};
use super::methods::{DONE, Done, NoParams};
use super::wire::{self, Fault};
use crate::bridges::chat::{self, Answer, Block, Bot, Change, Chat, Update};
use crate::hermes::Profile;
use crate::os::lock;
use crate::server::App;
use crate::server::proxy::terminal::Terminal;
use crate::server::screen_events::ScreenEvents;

/// What one connection has open, by profile key. It all ends with the connection.
#[derive(Default)]
pub(super) struct Subscriptions {
    /// Each set holds the one task that passes on a chat's updates.
    chats: Mutex<HashMap<String, JoinSet<Option<()>>>>,
    terminals: Mutex<HashMap<String, Terminal>>,
    /// Fair, so that a connection's opens and closes take effect in the order sent.
    turns: Turns,
}

impl Subscriptions {
    async fn turn(&self, profile: &Profile) -> tokio::sync::OwnedMutexGuard<()> {
        self.turns.take(&profile.key()).await
    }
}

#[derive(Serialize)]
pub(super) struct Roster {
    available: bool,
    bots: Vec<Bot>,
}

pub(super) async fn list(caller: &Caller, events: &ScreenEvents, _: NoParams) -> Result<Roster, Fault> {
    let bots = events.run(|screen| chat::roster(screen.profile.root())).await;
    Ok(Roster { available: caller.app.chats.gateways.are_available(), bots })
}

pub(super) async fn open(caller: &Caller, events: &ScreenEvents, _: NoParams) -> Result<Chat, Fault> {
    let profile = &events.screen.profile;
    let _turn = caller.chats.turn(profile).await;
    let opened = caller.app.chats.open(profile).await?;
    let (chat, mut task) = (opened.0.clone(), JoinSet::new());
    task.spawn(pass_on(Arc::clone(&caller.app), profile.clone(), opened, caller.outbox.clone()));
    lock(&caller.chats.chats).insert(profile.key(), task);
    Ok(chat)
}

pub(super) async fn close(caller: &Caller, events: &ScreenEvents, _: NoParams) -> Result<Done, Fault> {
    let _turn = caller.chats.turn(&events.screen.profile).await;
    lock(&caller.chats.chats).remove(&events.screen.profile.key());
    lock(&caller.chats.terminals).remove(&events.screen.profile.key());
    Ok(DONE)
}

#[derive(Serialize)]
pub(super) struct History {
    blocks: Vec<Block>,
}

pub(super) async fn history(caller: &Caller, events: &ScreenEvents, _: NoParams) -> Result<History, Fault> {
    Ok(History { blocks: caller.app.chats.history(&events.screen.profile).await? })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SendParams {
    text: String,
}

pub(super) async fn send(
    caller: &Caller,
    events: &ScreenEvents,
    SendParams { text }: SendParams,
) -> Result<Done, Fault> {
    let _turn = caller.chats.turn(&events.screen.profile).await;
    Ok(caller.app.chats.send(&events.screen.profile, text).await.map(|()| DONE)?)
}

#[derive(Serialize)]
pub(super) struct Interrupted {
    interrupted: bool,
}

pub(super) async fn interrupt(
    caller: &Caller,
    events: &ScreenEvents,
    _: NoParams,
) -> Result<Interrupted, Fault> {
    let _turn = caller.chats.turn(&events.screen.profile).await;
    Ok(Interrupted { interrupted: caller.app.chats.interrupt(&events.screen.profile).await? })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AnswerParams {
    prompt_id: String,
    choice: Option<String>,
    answers: Option<Vec<Vec<String>>>,
}

pub(super) async fn answer(
    caller: &Caller,
    events: &ScreenEvents,
    params: AnswerParams,
) -> Result<Done, Fault> {
    let answer = match (params.choice, params.answers) {
        (Some(choice), None) => Answer::Choice(choice),
        (None, Some(answers)) => Answer::Texts(answers),
        _ => return Err(Fault::bad_params("give either `choice` or `answers`")),
    };
    Ok(caller.app.chats.answer(&events.screen.profile, params.prompt_id, answer).await.map(|()| DONE)?)
}

#[derive(Serialize)]
pub(super) struct View {
    path: String,
    url: String,
}

pub(super) async fn terminal(caller: &Caller, events: &ScreenEvents, _: NoParams) -> Result<View, Fault> {
    let (app, profile) = (&caller.app, &events.screen.profile);
    let _turn = caller.chats.turn(profile).await;
    let (gateway, session) = app.chats.page(profile).await?;
    let terminal = app.terminals.open(gateway, &session);
    let view = View {
        url: format!("{}{}", app.settings.address.base(), terminal.path),
        path: terminal.path.clone(),
    };
    lock(&caller.chats.terminals).insert(profile.key(), terminal);
    Ok(view)
}

/// Sends the whole chat, and then each update. A client that falls behind gets the whole chat again.
async fn pass_on(
    app: Arc<App>,
    profile: Profile,
    mut opened: (Chat, Receiver<Update>),
    outbox: mpsc::Sender<Utf8Bytes>,
) -> Option<()> {
    #[derive(Serialize)]
    struct Payload<'a> {
        profile_key: &'a str,
        #[serde(flatten)]
        update: Option<Update>,
    }
    let profile_key = &profile.key();
    let frame = |update: Update| match update.change {
        Change::UsesComputer => {
            wire::event("botscreen.chat.uses_computer", &Payload { profile_key, update: None })
        }
        _ => wire::event("botscreen.chat.update", &Payload { profile_key, update: Some(update) }),
    };
    loop {
        let (Chat { seq, blocks, state }, mut updates) = opened;
        for change in [Change::Reset { blocks }, Change::State { state }] {
            outbox.send(frame(Update { seq, change })).await.ok()?;
        }
        loop {
            match updates.recv().await {
                Ok(update) => outbox.send(frame(update)).await.ok()?,
                Err(RecvError::Lagged(_)) => break,
                Err(RecvError::Closed) => return None,
            }
        }
        opened = app.chats.open(&profile).await.ok()?;
    }
}
