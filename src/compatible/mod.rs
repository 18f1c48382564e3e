//! Optimistic compatibility: is there an environment in which no component refuses a message?
//!
//! The environment chooses the inputs, but it cannot stop time. Systems are deterministic, so it
//! wins exactly if some run lets time pass for ever without a step that halts.

mod answer;
mod rules;
mod viability;

pub use answer::{Compatibility, Hazard, Rule};
use distinguo_solvers::with_deep_stack;
use rules::{Rules, failure};
use viability::{Game, Prospect};

use crate::error::Result;
use crate::model::Model;
use crate::query::{Options, Verdict, pick_params};

/// Does some environment keep every component from receiving a message that it does not accept?
///
/// ```
/// use distinguo::{Hazard, Model, Options, Settings, Verdict, compatible};
///
/// let text = "
///     machine Panel { input press  output open  initial state On { on press { emit open } } }
///     machine Door { input open  initial state Shut { on open -> Open }  state Open { } }
///     system Lift = Panel -> Door";
/// let answer = compatible(&Model::parse(text, None, &Settings::new())?, &Options::default())?;
/// assert_eq!(answer.verdict, Verdict::Holds);
/// let rule = &answer.rules[0];
/// assert_eq!((&*rule.input, &*rule.states[1].1, rule.hazard), ("press", "Open", Hazard::Refused));
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn compatible(model: &Model, options: &Options) -> Result<Compatibility> {
    model.require_determinism("`compatible`")?;
    let params = pick_params(model, options)?;
    let (model, budget) = (&model.with_params(&params), &options.budget());
    with_deep_stack(|| {
        let game = Game::new(model, options)?;
        let mut answer = Compatibility {
            verdict: Verdict::Unknown,
            params,
            steps: Vec::new(),
            failure: None,
            rules: Vec::new(),
            undecided_rules: 0,
        };
        match game.prospect(&game.start, budget)? {
            Prospect::Viable(steps) => {
                (answer.verdict, answer.steps) = (Verdict::Holds, steps);
                match Rules::new(&game, budget)? {
                    Some(rules) => rules.list(&mut answer)?,
                    None => answer.undecided_rules = model.first().inputs.len(),
                }
            }
            Prospect::Doomed { silence, .. } => {
                (answer.verdict, answer.steps) = (Verdict::Violated, silence.steps);
                answer.failure = Some(failure(model, &silence.ending)?);
            }
            Prospect::Unknown => {}
        }
        Ok(answer)
    })
}
