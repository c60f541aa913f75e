//! Takeovers, the agent's clicks and `kill -9` race across processes, and X says whose input arrived.
//!
//! Time is cut into phases. In a race, the holder and all who contend may act; in the calm after it,
//! only the holder. Each click says who sent it and in which phase, by where it lands.

use std::time::Duration;

use serde_json::{Value, json};

use crate::fixture::{Machine, Mcp, Run, Server, Viewer, Witness};

const ROUNDS: usize = 100;

/// The parties are two people, each with a server of their own, and then the agent.
const AGENT: usize = 2;

struct World {
    machine: Machine,
    servers: Vec<Server>,
    people: Vec<Viewer>,
    agent: Mcp,
    witness: Witness,
    /// For each phase so far, the parties that may have held the lease in it.
    phases: Vec<Vec<usize>>,
    /// How many clicks of each party have arrived.
    arrived: [usize; 3],
}

#[test]
fn input_only_ever_comes_from_the_holder() {
    let seed = std::env::var("CHAOS_SEED").map_or(8, |seed| seed.parse().unwrap());
    let (mut dice, machine) = (fastrand::Rng::with_seed(seed), Machine::started());
    let servers: Vec<_> = (0..AGENT).map(|person| serve(&machine, person)).collect();
    let mut world = World {
        people: servers.iter().map(Viewer::watching).collect(),
        agent: Mcp::start(&machine, "--picture-size full"),
        witness: Witness::new(&machine),
        phases: Vec::new(),
        arrived: [0; 3],
        servers,
        machine,
    };
    for _ in 0..ROUNDS {
        world.race(&mut dice);
        world.calm();
    }
    assert!(world.arrived.iter().all(|count| *count >= 10), "too little got through: {:?}", world.arrived);
}

fn serve(machine: &Machine, person: usize) -> Server {
    Server::start_with(machine, &format!("--listen 127.0.0.1:912{person}"))
}

impl World {
    fn race(&mut self, dice: &mut fastrand::Rng) {
        let mut contenders = vec![self.holder()];
        let is_agent =
            |process: &crate::fixture::Process| process.arguments.get(1).is_some_and(|word| word == "mcp");
        let (keeper, agent) =
            (self.machine.keeper(), self.machine.processes().into_iter().find(is_agent).unwrap());
        let (mut asked, mut commands) = (Vec::new(), Vec::new());
        for _ in 0..dice.usize(1..=3) {
            let (person, choice) = (dice.usize(..AGENT), dice.u8(..4));
            contenders.push(if choice < 2 { person } else { AGENT });
            if choice == 3 {
                commands.push(self.machine.command("release --force").begin());
                continue;
            }
            let (viewer, method) = (&mut self.people[person], if choice < 2 { "acquire" } else { "release" });
            let call = json!({"id": "race", "method": format!("display.lease.{method}"), "params": {"viewer_id": viewer.id}});
            viewer.rpc.send(&call.to_string());
            asked.push(person);
        }
        self.phases.push(contenders);
        self.begin_agents_click();
        for _ in 0..dice.u8(..12) {
            self.click_as_people();
            std::thread::sleep(Duration::from_micros(dice.u64(..1500)));
        }

        let victim = dice.usize(..20);
        match victim {
            0..4 => {
                let person = victim % AGENT;
                self.servers.remove(person).kill();
                self.servers.insert(person, serve(&self.machine, person));
                asked.retain(|other| *other != person);
            }
            4..6 => commands.iter_mut().for_each(|command| command.kill().unwrap()),
            6..8 => agent.kill(),
            8 => keeper.kill(),
            _ => {}
        }
        for person in asked {
            self.people[person].rpc.receive(|frame| frame["id"] == "race");
        }
        for mut command in commands {
            command.wait().unwrap();
        }
        if (6..8).contains(&victim) {
            self.agent = Mcp::start(&self.machine, "--picture-size full");
        } else {
            self.agent.finish();
        }
        if victim == 8 {
            self.machine.run("start").ok();
            self.witness = Witness::new(&self.machine);
        }
    }

    /// The links of the race are used first, since a stale answer would be on one of those.
    fn calm(&mut self) {
        self.phases.push(vec![self.holder()]);
        self.click_as_people();
        self.begin_agents_click();
        self.agent.finish();
        for (viewer, server) in self.people.iter_mut().zip(&self.servers) {
            *viewer = Viewer::attach(server, json!({"viewer_id": viewer.id}), "");
        }
        self.click_as_people();
        self.people.iter_mut().for_each(Viewer::sync);

        for press in self.witness.take().split("[+1 ").skip(1) {
            let (phase, party) = press[..press.find(']').unwrap()].split_once(',').unwrap();
            let (phase, party): (usize, usize) = (phase.parse().unwrap(), party.parse().unwrap());
            let since_it_was_sent = &self.phases[phase..];
            assert!(
                since_it_was_sent.iter().any(|holders| holders.contains(&party)),
                "{party} acted in phase {phase}: {since_it_was_sent:?}"
            );
            self.arrived[party] += 1;
        }
    }

    fn begin_agents_click(&mut self) {
        self.agent
            .begin("computer", json!({"action": "left_click", "coordinate": [self.phases.len() - 1, AGENT]}));
    }

    /// A link may be dead, or closed on a holder who was displaced.
    fn click_as_people(&mut self) {
        let [high, low] = u16::try_from(self.phases.len() - 1).unwrap().to_be_bytes();
        for (person, viewer) in (0..).zip(&mut self.people) {
            viewer.socket.send(vec![5, 1, high, low, 0, person, 5, 0, high, low, 0, person].into()).ok();
        }
    }

    /// Whatever was killed, the file is whole.
    fn holder(&self) -> usize {
        let Ok(stored) = std::fs::read(self.machine.state("lease.json")) else { return AGENT };
        let lease: Value = serde_json::from_slice(&stored).unwrap();
        let person = self.people.iter().position(|viewer| lease["viewer_id"] == viewer.id);
        assert_eq!(lease["holder"], if person.is_some() { "human" } else { "agent" });
        person.unwrap_or(AGENT)
    }
}
