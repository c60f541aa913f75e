//! Hostile bots. Each first shows that it gets its way where the guard is absent.

mod bank;
mod confined;
mod planted;
mod read_back;
mod scene;
mod sign_ins;
mod x_awake;
mod x_gate;
mod x_program;
