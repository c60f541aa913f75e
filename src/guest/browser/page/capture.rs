//! Takes a snapshot of every frame of the tab.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::driver::{Driver, Sent};
use super::error::{PageError, Result, unless_changed};
use super::events::RemoteFrame;
use super::outline::{self, Outline};
use super::snapshot::{STYLES, Snapshot, Tree};

/// How long frames of other sites, such as advertisements, can hold up the page around them.
const FRAMES_TIMEOUT: Duration = Duration::from_secs(4);

/// Fields past this many count as secret.
const MAX_FILLED_FIELDS: usize = 2000;

impl Driver<'_> {
    /// It shows no field's value, and is quicker for that.
    pub(super) fn bare_outline(&mut self) -> Result<Outline> {
        Ok(Outline::of(&self.capture()?))
    }

    pub(super) fn outline(&mut self) -> Result<Outline> {
        let mut tree = self.capture()?;
        for frame in 0..tree.frames.len() {
            unless_changed(self.find_plain_fields(&mut tree, frame))?;
        }
        Ok(Outline::of(&tree))
    }

    fn capture(&mut self) -> Result<Tree> {
        let (mut tree, session) = (Tree::default(), self.tab.session.clone());
        let [frames, snapshot] = self.ask_for_snapshot(&session);
        let loaders = loaders(&self.answer(frames)?);
        tree.add(self.answer(snapshot)?, &session, None, |frame| {
            loaders.get(frame).cloned().unwrap_or_default()
        });
        if tree.nodes.is_empty() {
            return Err(PageError::Changed("it has no document".to_owned()));
        }

        let (mut done, deadline) = (vec![session], Instant::now() + FRAMES_TIMEOUT);
        loop {
            // We hear of the frames within a frame before we get its snapshot.
            let is_next =
                |frame: &&RemoteFrame| done.contains(&frame.parent_session) && !done.contains(&frame.session);
            let next: Vec<_> = self.tab.frames.iter().filter(is_next).cloned().collect();
            if next.is_empty() {
                return Ok(tree);
            }
            let asked: Vec<_> = next.iter().map(|frame| self.ask_for_snapshot(&frame.session)).collect();
            for (frame, asked) in next.into_iter().zip(asked) {
                unless_changed(self.add_frame(&mut tree, &frame, asked, deadline))?;
                done.push(frame.session);
            }
        }
    }

    /// The frames come first. If a document is replaced between the two, its references are then stale, and not wrong.
    fn ask_for_snapshot(&mut self, session: &str) -> [Sent; 2] {
        [
            self.send(session, "Page.getFrameTree", json!({})),
            self.send(session, "DOMSnapshot.captureSnapshot", json!({"computedStyles": STYLES})),
        ]
    }

    fn add_frame(
        &mut self,
        tree: &mut Tree,
        frame: &RemoteFrame,
        [frames, snapshot]: [Sent; 2],
        deadline: Instant,
    ) -> Result<()> {
        let left = || deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(20));
        let asked = self.send(&frame.parent_session, "DOM.getFrameOwner", json!({"frameId": frame.id}));
        let Some(owner) = self.answer_within::<Value>(asked, left())? else { return Ok(()) };
        let is_owner = |node: &super::snapshot::Node| {
            owner["backendNodeId"] == node.id && tree.frames[node.frame].session == frame.parent_session
        };
        let Some(owner) =
            tree.nodes.iter().position(is_owner).filter(|owner| tree.nodes[*owner].is_visible())
        else {
            return Ok(());
        };
        if let Some(snapshot) = self.answer_within::<Snapshot>(snapshot, left())? {
            let loaders = loaders(&self.answer(frames)?);
            tree.add(snapshot, &frame.session, Some(owner), |frame| {
                loaders.get(frame).cloned().unwrap_or_default()
            });
        }
        Ok(())
    }

    fn find_plain_fields(&mut self, tree: &mut Tree, frame: usize) -> Result<()> {
        let is_filled =
            |node: &usize| tree.nodes[*node].frame == frame && outline::is_filled_field(&tree.nodes[*node]);
        let fields: Vec<_> = (0..tree.nodes.len()).filter(is_filled).take(MAX_FILLED_FIELDS).collect();
        if fields.is_empty() {
            return Ok(());
        }
        let world = self.world(&tree.frames[frame].session, &tree.frames[frame].id)?;
        let asked: Vec<_> =
            fields.iter().map(|field| self.ask_for_node(&world, tree.nodes[*field].id)).collect();
        let mut begun = Vec::new();
        for (field, asked) in fields.into_iter().zip(asked) {
            begun.extend(
                unless_changed(self.node(&world, asked))?
                    .map(|handle| (field, self.begin(&handle, "isSecret", &[]))),
            );
        }
        for (field, begun) in begun {
            tree.nodes[field].is_plain = unless_changed(self.outcome(begun))? == Some(false);
        }
        Ok(())
    }
}

/// The loader of each frame in an answer to `Page.getFrameTree`.
fn loaders(answer: &Value) -> HashMap<String, String> {
    let (mut found, mut open) = (HashMap::new(), vec![&answer["frameTree"]]);
    while let Some(branch) = open.pop() {
        let text = |name: &str| branch["frame"][name].as_str().unwrap_or_default().to_owned();
        found.insert(text("id"), text("loaderId"));
        open.extend(branch["childFrames"].as_array().into_iter().flatten());
    }
    found
}
