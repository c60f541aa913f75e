//! Keeps a screen within its memory, and tells the kernel what to take first if the machine runs out all the same.

use super::members::{Member, Role};
use crate::guest::health::Pressure;
use crate::guest::parts::OOM_BIAS;
use crate::os::memory::Memory;
use crate::os::process::Signal;
use crate::state::ControlDir;
use crate::state::history::{Entry, Event};

/// With less free than this, a screen that has a quarter of all the memory gives up its tabs in the background.
const LOW_MEMORY_MB: u64 = 200;

/// Closing the tab in front would not help unless some tab has this much.
const LARGE_TAB_MB: u64 = 100;

/// A screen that grows by this much between two looks is looked at again soon.
const GROWTH_MB: u64 = 4;

/// What has been closed takes a moment to be freed.
const LOOKS_BETWEEN_STEPS: u32 = 2;

/// The kernel takes the highest first. A held browser is below every other bot's programs.
const HELD_SCORE: u64 = 50;
const TAB_SCORES: std::ops::Range<u64> = 600..1000;

#[derive(Default)]
pub(super) struct Budget {
    limit_mb: Option<u64>,
    last_mb: u64,
    /// It is growing, or has too much.
    pub(super) is_unsettled: bool,
    pause: u32,
}

impl Budget {
    pub(super) fn new(limit_mb: u64) -> Self {
        Self { limit_mb: (limit_mb > 0).then_some(limit_mb), ..Self::default() }
    }

    /// The kernel's own limit is higher, so that we get to choose what goes.
    pub(super) fn hard_limit(&self) -> Option<u64> {
        self.limit_mb.map(|limit| (limit + limit / 4) << 20)
    }

    /// Kills a program if that is the cure, and else gives what the browser has to do.
    pub(super) fn enforce(
        &mut self,
        members: &[Member],
        is_held: bool,
        state: &ControlDir,
    ) -> Option<Pressure> {
        let mut sizes: Vec<_> = members.iter().map(|member| member.process.resident_data()).collect();
        let (rough_mb, machine) = (sizes.iter().sum::<u64>() >> 20, Memory::now());
        self.is_unsettled = rough_mb >= std::mem::replace(&mut self.last_mb, rough_mb) + GROWTH_MB;
        rank(members, is_held, rough_mb, machine.map_or(u64::MAX, |machine| machine.limit_mb));
        if self.limit_mb.is_some_and(|limit| rough_mb > limit) {
            sizes = members
                .iter()
                .zip(sizes)
                .map(|(member, rough)| member.process.proportional_data().unwrap_or(rough))
                .collect();
        }
        let of = |is_meant: fn(Role) -> bool| {
            members.iter().zip(&sizes).filter(move |(member, _)| is_meant(member.role))
        };
        let sum_mb = |is_meant| of(is_meant).map(|(_, size)| size).sum::<u64>() >> 20;
        let total_mb = sum_mb(|_| true);
        let exceeded = self.limit_mb.filter(|limit| total_mb > *limit);
        let is_crowding = !is_held
            && machine.is_some_and(|machine| {
                machine.available_mb < LOW_MEMORY_MB && total_mb > machine.limit_mb / 4
            });
        self.pause = self.pause.saturating_sub(1);
        if self.pause > 0 || (exceeded.is_none() && !is_crowding) {
            return None;
        }
        self.pause = LOOKS_BETWEEN_STEPS;
        if let Some(limit) = exceeded
            && let Some((largest, size)) = of(|role| role == Role::Program).max_by_key(|(_, size)| **size)
            && sum_mb(|role| role == Role::Program) > sum_mb(Role::is_of_browser).max(limit / 2)
        {
            self.is_unsettled = largest.process.signal(Signal::KILL);
            let reason = format!(
                "a program with {} MB was ended, since the screen was over its {limit} MB (bot_desktop.max_memory_mb)",
                size >> 20
            );
            Entry::now(Event::Loss, reason).record(state);
            return None;
        }
        Some(Pressure {
            limit_mb: exceeded,
            is_severe: exceeded.is_none_or(|limit| total_mb > limit + limit / 8),
            may_take_front: exceeded.is_some()
                && of(|role| role == Role::Renderer).any(|(_, size)| size >> 20 >= LARGE_TAB_MB),
        })
    }
}

/// The more of the machine a bot has, the sooner its tabs go.
fn rank(members: &[Member], is_held: bool, own_mb: u64, machine_mb: u64) {
    let share = ((TAB_SCORES.end - TAB_SCORES.start) * own_mb / machine_mb.max(1))
        .min(TAB_SCORES.end - TAB_SCORES.start);
    for Member { process, role } in members.iter().filter(|member| member.role.is_of_browser()) {
        process.set_oom_score(match role {
            _ if is_held => HELD_SCORE,
            Role::Renderer => TAB_SCORES.start + share,
            _ => OOM_BIAS.cast_unsigned().into(),
        });
    }
}
