//! Locating a fault in Rust code, or behind an adapter.

use std::collections::BTreeSet;
use std::time::Duration;

use distinguo_solvers::{Number, with_deep_stack};

use super::live::diagnose;
use super::{Diagnosis, LocateOptions};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::query::{Options, pick_params};
use crate::run::{Adapter, AdapterOptions, Embedded, SuiteFile};
use crate::step::{Message, Params, Step, Stimulus};
use crate::units::TimeUnit;

/// The default on a real clock, unless a quarter of the model's shortest time is less.
const USUAL_TOLERANCE: Duration = Duration::from_millis(100);

/// Experiments on Rust code, on a virtual clock, to find which component of the system it gets wrong.
///
/// `start` is called with the params before each test. It returns a fresh implementation: a function
/// from an input or a wait to the outputs that it causes. A param that no setting fixes gets a small
/// allowed value.
///
/// ```
/// use distinguo::{LocateOptions, Message, Model, Settings, Stimulus, locate};
///
/// let text = "
///     machine Switch {
///         input press  output up, down
///         initial state Low { on press -> High { emit up } }
///         state High { on press -> Low { emit down } }
///     }
///     machine Lamp {
///         input up, down  output light, dark, hum
///         initial state Wired { on up { emit light }  on down { emit dark } }
///     }
///     system Room = Switch -> Lamp";
/// let system = Model::parse(text, None, &Settings::new())?;
///
/// let diagnosis = locate(&system, &LocateOptions::default(), |_params| {
///     let mut lit = false;
///     move |_: &Stimulus| {
///         lit = !lit;
///         vec![Message::new(if lit { "light" } else { "hum" }, vec![])]
///     }
/// })?;
/// assert_eq!(diagnosis.components, ["Lamp"]);
/// assert_eq!(diagnosis.explanations[0].faults[0].transition, "Lamp.Wired.down");
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn locate<I>(
    system: &Model,
    options: &LocateOptions,
    start: impl Fn(&Params) -> I + Sync,
) -> Result<Diagnosis>
where
    I: FnMut(&Stimulus) -> Vec<Message>,
{
    locate_with_start(system, options, |params| (Vec::new(), start(params)))
}

/// [`locate`] for an implementation that emits at the start: `start` returns those outputs too.
pub fn locate_with_start<I>(
    system: &Model,
    options: &LocateOptions,
    start: impl Fn(&Params) -> (Vec<Message>, I) + Sync,
) -> Result<Diagnosis>
where
    I: FnMut(&Stimulus) -> Vec<Message>,
{
    let params = pick_params(system, &options.search)?;
    with_deep_stack(|| {
        let implementation = Embedded::new(|| start(&params));
        diagnose(system, &params, options, std::iter::empty(), (implementation, None))
    })
}

/// [`locate`] for an implementation behind an adapter. The tests of `leads` run first, until one fails.
pub fn locate_with_adapter(
    system: &Model,
    leads: Option<&SuiteFile>,
    adapter: &AdapterOptions,
    options: &LocateOptions,
) -> Result<Diagnosis> {
    leads.iter().try_for_each(|leads| refuse_foreign(leads, system))?;
    let adapter = adapter.under(leads.map(|leads| &leads.header))?;
    let params = pick_params(system, &options.search)?;
    let leads = leads.map(SuiteFile::tests).transpose()?.into_iter().flatten();
    with_deep_stack(|| {
        let implementation = Adapter::new(&adapter, &params, &options.search.interrupt);
        diagnose(system, &params, options, leads, (implementation, adapter.time_unit))
    })
}

/// The tolerance that `leads` were derived with. Failing that, a real clock needs one, and gets
/// 100 ms or a quarter of the system's shortest time, whichever is less.
pub fn default_tolerance(
    system: &Model,
    leads: Option<&SuiteFile>,
    unit: Option<&TimeUnit>,
    options: &Options,
) -> Result<Number> {
    let recorded = leads.and_then(|leads| leads.header.tolerance.clone()).map(|time| time.0);
    let Some(unit) = unit.filter(|_| recorded.is_none()) else {
        return Ok(recorded.unwrap_or_default());
    };
    let shortest = system.with_params(&pick_params(system, options)?).shortest_time();
    let quarter = shortest.and_then(|time| time.checked_div(&4.into()));
    Ok(quarter.map_or(Number::ZERO, |quarter| quarter.min(unit.count(USUAL_TOLERANCE))))
}

/// It is an error if a test sends an input that the system does not declare.
fn refuse_foreign(leads: &SuiteFile, system: &Model) -> Result<()> {
    let declared: BTreeSet<&str> = system.first().inputs.iter().map(|input| &*input.name).collect();
    for test in leads.tests()? {
        let foreign = |step: Step| match step.stimulus {
            Stimulus::Input(input) if !declared.contains(&*input.name) => Some(input.name),
            _ => None,
        };
        if let Some(input) = test?.steps.into_iter().find_map(foreign) {
            let (file, system) = (leads.path.display(), system.name());
            return Err(Error::Usage(format!(
                "{file} sends `{input}`, which is no input of {system}"
            )));
        }
    }
    Ok(())
}
