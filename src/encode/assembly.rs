//! From a question to its encoding: the variables, the kinds of step, and an action for each.

use distinguo_solvers::reach::{Action, System, Variable};
use distinguo_solvers::{Budget, Term};
use rustc_hash::FxHashMap;

use super::Side;
use super::executor::{Executor, Watch};
use super::instance::Instance;
use super::layout::Layout;
use super::live_variables::live_variables;
use super::product::{Product, SIDES};
use super::subsets::Slots;
use super::vocabulary::Vocabulary;
use super::{ActionKind, Encoding, Question, Relation, params};
use crate::ids::Id;
use crate::model::{ActionId, ComponentId, InputId, Model, Signature};

impl Question<'_> {
    /// `watch` says which target an event reaches, if any. It is not asked about events that are
    /// plainly impossible. `None` if the budget ran out, and for a specification with choices that
    /// has no [`Question::subsets`] to follow them.
    pub fn encode(&self, budget: &Budget, watch: Watch) -> Option<Encoding> {
        if self.second.is_some() && self.subsets.is_none() && self.first.has_choices() {
            return None;
        }
        let encoding = encode(self, Some(&alphabet(self)), watch, budget);
        // A spent budget stays spent, so nothing was skipped if it is not spent now.
        (!budget.is_spent()).then_some(encoding)
    }

    /// The start alone, which says what params are allowed.
    pub fn encode_start(&self) -> Encoding {
        encode(self, None, &mut |_| None, &Budget::unlimited())
    }
}

/// One kind of step.
enum Letter<'q> {
    Input(&'q Signature),
    Wait,
    /// An action of the last model, under its name in traces.
    Own(ComponentId, ActionId, Signature),
}

fn encode(
    question: &Question,
    alphabet: Option<&[Letter]>,
    watch: Watch,
    budget: &Budget,
) -> Encoding {
    let letters = alphabet.unwrap_or_default();
    let (free, fixed) = params::gather(question.models());
    let mut variables: Vec<Variable> = free.iter().map(params::FreeParam::variable).collect();
    let (mut sides, mut allowed, mut ends) = (Vec::new(), Vec::new(), Vec::new());
    let mut blocks = Vec::new();
    for (side, model) in SIDES.into_iter().zip(question.models()) {
        let mut instances = Vec::new();
        for (id, machine) in model.components.entries() {
            let values = machine.params.iter().map(|param| params::value(param, &free, &fixed));
            let (params, fits): (Vec<Term>, Vec<Term>) = values.unzip();
            allowed.extend(fits);
            let mut probes: FxHashMap<_, Vec<_>> = FxHashMap::default();
            let own = question.probes.iter().enumerate().filter(|(_, p)| (p.0, p.1) == (side, id));
            let mut live = live_variables(machine, own.clone().map(|(_, (.., probe))| probe));
            // A lemma may read any variable.
            live.iter_mut()
                .filter(|_| !question.lemmas.is_empty())
                .for_each(|live| live.fill(true));
            for (index, (.., probe)) in own {
                probes
                    .entry((probe.state, probe.trigger))
                    .or_default()
                    .push((index, &probe.condition));
            }
            let inputs =
                machine.inputs.entries().map(|(id, input)| (input.name.as_str(), id)).collect();
            let layout = Layout::new(machine, &machine.name, &mut variables);
            blocks.extend((side == Side::First).then_some(layout.state..variables.len()));
            instances.push(Instance {
                id,
                machine,
                layout,
                live,
                params: params.into_iter().collect(),
                inputs,
                probes,
                slack: FxHashMap::default(),
            });
        }
        sides.push(instances);
        ends.push(variables.len());
    }
    let slots = question.subsets.map(|subsets| {
        let (own, others) = sides.split_at_mut(1);
        Slots::new(
            subsets,
            [&mut own[0], &mut others[0]],
            (free.len()..ends[0]).collect(),
            &mut variables,
        )
    });
    let mut targets = 0;
    let watch = &mut |event| watch(event).inspect(|target| targets = targets.max(target.0 + 1));
    let mut product = Product {
        question,
        variables: &variables,
        sides: &sides,
        slots,
        choices: Vec::new(),
        interim: Vec::new(),
        vocabulary: Vocabulary::new(question.models()),
        watch,
        budget,
    };
    let (conditions, invariants) = product.assumptions();
    allowed.extend(conditions);
    let chosen = free.iter().map(params::FreeParam::input).collect();
    let start = product.start(chosen, &Term::all(allowed.clone()), alphabet.is_some());
    let actions = letters.iter().enumerate().map(|(number, letter)| match letter {
        Letter::Input(signature) => {
            product.input(number, signature, &|executor, cells| executor.input(signature, cells))
        }
        Letter::Wait => product.wait(),
        Letter::Own(of, action, signature) => {
            let last = SIDES[sides.len() - 1];
            let take = |executor: &mut Executor, cells: &[Term]| {
                if executor.side == last {
                    executor.action(*of, *action, cells)
                }
            };
            Action { counts: false, ..product.input(number, signature, &take) }
        }
    });
    let actions = actions.collect();
    let (lengths, choices) = (product.lengths(), std::mem::take(&mut product.choices));
    let lemmas = question.lemmas.iter().map(|lemma| {
        let params = lemma.params.iter().map(|param| params::value(param, &free, &fixed).0);
        product.lemma(lemma, params.collect())
    });
    let lemmas = lemmas.collect();
    let (interim, mut observer) =
        (std::mem::take(&mut product.interim), product.executor(Side::First));
    observer.watch = None;
    let conditions = observer.observe();
    observer.conditions = &[];
    let deadlock = if question.deadlock && alphabet.is_some() {
        observer.deadlock()
    } else {
        Term::bool(false)
    };
    let timeouts =
        SIDES[..sides.len()].iter().map(|side| product.executor(*side).timeouts(|_| true));
    let of_first = |at: fn(&Layout) -> usize| {
        sides[0].iter().map(|instance| variables[at(&instance.layout)].term.clone()).collect()
    };
    let (timeouts, states, clocks) =
        (timeouts.collect(), of_first(|it| it.state), of_first(|it| it.clock));
    let texts = std::mem::take(&mut product.vocabulary.texts);
    let hints = allowed.into_iter().chain(invariants).filter(|hint| !hint.is_true()).collect();
    let kind = |(at, letter): (usize, &Letter)| match letter {
        Letter::Input(_) if at < question.first.first().inputs.len() => {
            ActionKind::Input(InputId::new(at))
        }
        Letter::Input(_) => ActionKind::OtherInput,
        Letter::Wait => ActionKind::Wait,
        Letter::Own(of, action, _) => ActionKind::Own(*of, *action),
    };
    let signature = |letter: &Letter| match letter {
        Letter::Input(signature) => Some((*signature).clone()),
        Letter::Own(.., signature) => Some(signature.clone()),
        Letter::Wait => None,
    };
    let mut system = System::new(variables, start, actions, targets);
    system.hints = hints;
    Encoding {
        system,
        kinds: [ActionKind::Start]
            .into_iter()
            .chain(letters.iter().enumerate().map(kind))
            .collect(),
        signatures: [None].into_iter().chain(letters.iter().map(signature)).collect(),
        choices,
        timeouts,
        states,
        clocks,
        lengths,
        lemmas,
        conditions,
        interim,
        deadlock,
        blocks: blocks.into_iter().collect(),
        texts,
        params: free,
        fixed,
    }
}

/// The first model's inputs, for equivalence those that the second declares otherwise, the wait
/// if time matters, and the actions of the last model.
fn alphabet<'q>(question: &Question<'q>) -> Vec<Letter<'q>> {
    let mut inputs: Vec<&Signature> = question.first.first().inputs.iter().collect();
    if let Some((second, Relation::Equivalent)) = question.second {
        let by_name: FxHashMap<&str, &Signature> =
            inputs.iter().map(|input| (input.name.as_str(), *input)).collect();
        let is_new = |input: &&Signature| {
            by_name.get(input.name.as_str()).is_none_or(|known| !known.is_like(input))
        };
        inputs.extend(second.first().inputs.iter().filter(is_new));
    }
    let mut letters: Vec<Letter> = inputs.into_iter().map(Letter::Input).collect();
    letters.extend(question.models().any(Model::is_timed).then_some(Letter::Wait));
    let last = question.second.map_or(question.first, |second| second.0);
    for (of, machine) in last.components.entries() {
        letters.extend(machine.actions.entries().map(|(id, action)| {
            Letter::Own(of, id, Signature { name: last.action_name(machine, id), ..action.clone() })
        }));
    }
    letters
}
