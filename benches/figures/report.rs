//! Samples, and the Markdown tables that they are printed in.

use std::time::Instant;

#[derive(Clone, Default)]
pub(crate) struct Samples(pub(crate) Vec<f64>);

impl Samples {
    pub(crate) fn of(count: usize, sample: impl FnMut() -> f64) -> Self {
        Self(std::iter::repeat_with(sample).take(count).collect())
    }

    pub(crate) fn median(&self) -> f64 {
        self.quartile(2)
    }

    fn quartile(&self, which: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[((sorted.len() - 1) * which + 2) / 4]
    }

    /// The median, then the first and third quartiles.
    fn show(&self, unit: &str) -> String {
        let digits = |value: f64| {
            usize::from(value.fract() != 0.0)
                * [10.0, 100.0].iter().filter(|bound| value.abs() < **bound).count()
        };
        let [low, median, high] =
            [1, 2, 3].map(|which| self.quartile(which)).map(|value| format!("{value:.*}", digits(value)));
        let spread = if low == high { String::new() } else { format!(" ({low}–{high})") };
        format!("{median} {unit}").trim_end().to_owned() + &spread
    }
}

impl From<f64> for Samples {
    fn from(value: f64) -> Self {
        Self(vec![value])
    }
}

pub(crate) enum Target {
    None,
    /// The most that our median may be, as a multiple of the baseline's.
    Ratio(f64),
    /// The least that it may be, likewise.
    Times(f64),
    /// The most that it may be, in its unit.
    AtMost(f64),
}

pub(crate) fn milliseconds(work: impl FnOnce()) -> f64 {
    let begun = Instant::now();
    work();
    begun.elapsed().as_secs_f64() * 1000.0
}

/// It runs on a thread of its own, because a machine takes over the namespaces of its thread.
pub(crate) fn section<T: Send>(title: &str, measure: impl FnOnce() -> T + Send) -> T {
    println!("\n### {title}\n\n| Measure | botscreen | Baseline | Ratio | Target |\n|---|---|---|---|---|");
    std::thread::scope(|scope| scope.spawn(measure).join().unwrap())
}

pub(crate) fn row(name: &str, unit: &str, ours: &Samples, baseline: Option<&Samples>, target: &Target) {
    let ratio = baseline.map(|baseline| ours.median() / baseline.median());
    let verdict = |is_met| if is_met { "met" } else { "**missed**" };
    let target = match *target {
        Target::None => String::new(),
        Target::Ratio(most) => format!("{most}, {}", verdict(ratio.unwrap() <= most)),
        Target::Times(least) => format!("{least} or more, {}", verdict(ratio.unwrap() >= least)),
        Target::AtMost(most) => {
            format!("{}, {}", Samples::from(most).show(unit), verdict(ours.median() <= most))
        }
    };
    let baseline = baseline.map(|baseline| baseline.show(unit)).unwrap_or_default();
    let ratio = ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
    println!("| {name} | {} | {baseline} | {ratio} | {target} |", ours.show(unit));
}
