//! Small random systems with a meaning of their own, which owes nothing to terms.

use std::collections::{BTreeMap, BTreeSet};

use distinguo_solvers::reach::{Action, Move, Role, System, TargetId, Variable, Witness};
use distinguo_solvers::{Sort, Substitution, Term};
use fastrand::Rng;

/// Every variable and input has this many values, from 0.
const VALUES: i64 = 4;
const VARIABLES: usize = 3;
pub const TARGETS: usize = 4;

/// The variables, then the input.
type Values = [i64; VARIABLES + 1];

enum Value {
    Constant(i64),
    Read(usize),
    WrappingSum(Box<[Value; 2]>),
    Choice(Box<Test>, Box<[Value; 2]>),
}

enum Test {
    Constant(bool),
    Equal(Value, Value),
    Less(Value, Value),
    Not(Box<Test>),
    Both(Box<[Test; 2]>),
}

impl Value {
    /// Without `arithmetic`, values are only copied and compared, so symmetry reduction applies.
    fn random(rng: &mut Rng, arithmetic: bool) -> Self {
        let two = |rng: &mut Rng| Box::new([Self::read(rng), Self::Constant(rng.i64(1..VALUES))]);
        match rng.u8(..6) {
            0 => Self::Constant(rng.i64(0..VALUES)),
            1 => Self::Choice(Test::random(rng, arithmetic).into(), two(rng)),
            2..=4 if arithmetic => Self::WrappingSum(two(rng)),
            _ => Self::read(rng),
        }
    }

    fn read(rng: &mut Rng) -> Self {
        Self::Read(rng.usize(..=VARIABLES))
    }

    fn at(&self, now: &Values) -> i64 {
        match self {
            Self::Constant(value) => *value,
            Self::Read(at) => now[*at],
            Self::WrappingSum(parts) => (parts[0].at(now) + parts[1].at(now)) % VALUES,
            Self::Choice(test, arms) => arms[usize::from(!test.at(now))].at(now),
        }
    }

    fn term(&self, now: &[Term]) -> Term {
        match self {
            Self::Constant(value) => Term::int(*value),
            Self::Read(at) => now[*at].clone(),
            Self::WrappingSum(parts) => {
                (&parts[0].term(now) + &parts[1].term(now)).modulo(&Term::int(VALUES))
            }
            Self::Choice(test, arms) => test.term(now).ite(&arms[0].term(now), &arms[1].term(now)),
        }
    }
}

impl Test {
    fn random(rng: &mut Rng, arithmetic: bool) -> Self {
        match rng.u8(..4) {
            0 if arithmetic => Self::Less(Value::read(rng), Value::read(rng)),
            1 => Self::Not(Self::random(rng, arithmetic).into()),
            _ => Self::Equal(Value::read(rng), Value::read(rng)),
        }
    }

    /// That two variables have given values, which often takes several steps or never happens.
    fn rare(rng: &mut Rng) -> Self {
        let first = rng.usize(..VARIABLES);
        let is = |at| Self::Equal(Value::Read(at % VARIABLES), Value::Constant(rng.i64(0..VALUES)));
        Self::Both([first, first + 1].map(is).into())
    }

    fn at(&self, now: &Values) -> bool {
        match self {
            Self::Constant(truth) => *truth,
            Self::Equal(a, b) => a.at(now) == b.at(now),
            Self::Less(a, b) => a.at(now) < b.at(now),
            Self::Not(test) => !test.at(now),
            Self::Both(tests) => tests.iter().all(|test| test.at(now)),
        }
    }

    fn term(&self, now: &[Term]) -> Term {
        match self {
            Self::Constant(truth) => Term::bool(*truth),
            Self::Equal(a, b) => a.term(now).equals(&b.term(now)),
            Self::Less(a, b) => a.term(now).lt(&b.term(now)),
            Self::Not(test) => test.term(now).not(),
            Self::Both(tests) => Term::all(tests.iter().map(|test| test.term(now))),
        }
    }
}

struct Rule {
    allowed: Test,
    proceeds: Test,
    updates: Vec<(usize, Value)>,
    hits: Vec<(usize, Test)>,
    counts: bool,
}

impl Rule {
    /// The targets that the step reaches, and the next state if it proceeds.
    fn step(&self, mut now: Values, input: i64) -> (Vec<usize>, Option<Values>) {
        let mut next = now;
        now[VARIABLES] = input;
        if !(0..VALUES).contains(&input) || !self.allowed.at(&now) {
            return (Vec::new(), None);
        }
        self.updates.iter().for_each(|(at, value)| next[*at] = value.at(&now));
        let hits = self.hits.iter().filter(|hit| hit.1.at(&now)).map(|hit| hit.0);
        (hits.collect(), self.proceeds.at(&now).then_some(next))
    }
}

/// The start, then the actions.
pub struct Sample(Vec<Rule>);

impl Sample {
    pub fn random(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let (arithmetic, all_count) = (rng.u8(..4) > 0, rng.bool());
        let first =
            |at| (at, if rng.u8(..6) == 0 { Value::Read(VARIABLES) } else { Value::Constant(0) });
        let mut rules = vec![Rule {
            updates: (0..VARIABLES).map(first).collect(),
            allowed: Test::Constant(true),
            proceeds: Test::Constant(true),
            hits: vec![(0, Test::Constant(rng.u8(..10) == 0))],
            counts: false,
        }];
        let sometimes = |rng: &mut Rng, odds| match rng.u8(..odds) {
            0 => Test::random(rng, arithmetic),
            _ => Test::Constant(true),
        };
        for target in 0..TARGETS {
            let written = rng.choose_multiple(0..VARIABLES, 1 + target % 2);
            rules.push(Rule {
                allowed: sometimes(rng, 2),
                proceeds: sometimes(rng, 4),
                updates: written
                    .into_iter()
                    .map(|at| (at, Value::random(rng, arithmetic)))
                    .collect(),
                hits: vec![(target, Test::rare(rng))],
                counts: all_count || rng.u8(..3) > 0,
            });
        }
        Self(rules)
    }

    pub fn system(&self) -> System {
        let variable = |name: String, role| Variable {
            term: Term::var(&name, Sort::Int),
            range: Some((0.into(), (VALUES - 1).into())),
            role,
        };
        let roles: [Role; VARIABLES] = [Role::Control, Role::Scalar, Role::Cell(0)];
        let variables = roles.map(|role| variable(format!("{role:?}"), role));
        let mut actions = self.0.iter().enumerate().map(|(number, rule)| {
            let input = variable(format!("input{number}"), Role::Scalar);
            let now: Vec<Term> =
                variables.iter().chain([&input]).map(|it| it.term.clone()).collect();
            Action {
                inputs: vec![input],
                allowed: rule.allowed.term(&now),
                proceeds: rule.proceeds.term(&now),
                updates: rule.updates.iter().map(|(at, value)| (*at, value.term(&now))).collect(),
                hits: rule.hits.iter().map(|(at, hit)| (TargetId(*at), hit.term(&now))).collect(),
                counts: rule.counts,
            }
        });
        System::new(variables.to_vec(), actions.next().unwrap(), actions.collect(), TARGETS)
    }

    /// For each target, the fewest steps that count on a run to it.
    pub fn least_costs(&self) -> [Option<usize>; TARGETS] {
        let (mut least, mut seen) = ([None; TARGETS], BTreeMap::new());
        let mut pending = vec![(Values::default(), 0, &self.0[..1])];
        while let Some((now, cost, rules)) = pending.pop() {
            for (rule, input) in rules.iter().flat_map(|rule| (0..VALUES).map(move |it| (rule, it)))
            {
                let ((hits, next), cost) = (rule.step(now, input), cost + usize::from(rule.counts));
                for target in hits {
                    least[target] = Some(cost.min(least[target].unwrap_or(cost)));
                }
                if let Some(next) = next.filter(|next| seen.get(next).is_none_or(|old| cost < *old))
                {
                    seen.insert(next, cost);
                    pending.push((next, cost, &self.0[1..]));
                }
            }
        }
        least
    }

    /// The cost of a witness, if it is a run whose last move reaches the target.
    pub fn replay(&self, witness: &Witness, target: usize) -> Option<usize> {
        let (mut hits, mut now, mut cost) = (Vec::new(), Some(Values::default()), 0);
        for (position, step) in witness.moves().iter().enumerate() {
            assert_eq!(position == 0, step.action == 0, "only the first move is the start");
            (hits, now) = self.0[step.action].step(now?, step.inputs[0].to_i64()?);
            cost += usize::from(self.0[step.action].counts);
        }
        hits.contains(&target).then_some(cost)
    }
}

/// Two samples that take the same steps. The first says which steps there are, and the one target
/// is a step in which their own targets differ.
pub struct Pair(pub [Sample; 2]);

impl Pair {
    /// A sample beside itself.
    pub fn random(seed: u64) -> Self {
        Self([seed; 2].map(Sample::random))
    }

    /// Changes one rule, mostly of the second side.
    pub fn mutate(&mut self, rng: &mut Rng) {
        let rule = &mut self.0[usize::from(rng.u8(..4) > 0)].0[rng.usize(..=TARGETS)];
        let at = rng.usize(..rule.updates.len());
        // The start may read only its input.
        match rng.u8(..if rule.updates.len() == VARIABLES { 1 } else { 5 }) {
            0 => rule.updates[at].1 = Value::Constant(rng.i64(0..VALUES)),
            1 => rule.updates[at].1 = Value::random(rng, true),
            2 => _ = rule.updates.remove(at),
            3 => rule.allowed = Test::Constant(true),
            _ => rule.hits[0].1 = Test::rare(rng),
        }
    }

    pub fn system(&self) -> System {
        let [mut both, second] = self.0.each_ref().map(Sample::system);
        let twin = |it: &Variable| Variable {
            term: Term::var(&format!("{:?}'", it.role), Sort::Int),
            ..it.clone()
        };
        both.variables.extend(second.variables.iter().map(twin));
        let terms = both.variables.iter().map(|it| it.term.clone());
        let mut renamed: Substitution = terms.clone().zip(terms.skip(VARIABLES)).collect();
        let actions = [&mut both.start].into_iter().chain(&mut both.actions);
        for (action, other) in actions.zip([&second.start].into_iter().chain(&second.actions)) {
            action
                .updates
                .extend(other.updates.iter().map(|(at, it)| (VARIABLES + at, renamed.apply(it))));
            let agree = action.hits[0].1.equals(&renamed.apply(&other.hits[0].1));
            action.hits = vec![(TargetId(0), agree.not())];
        }
        System::new(both.variables, both.start, both.actions, 1)
    }

    /// Whether the step reaches the target, and the next states if it proceeds.
    fn step(&self, now: [Values; 2], action: usize, input: i64) -> (bool, Option<[Values; 2]>) {
        let [first, second] = self.0.each_ref().map(|side| &side.0[action]);
        let (mut own, mut other, mut next) = (now[0], now[1], now[1]);
        (own[VARIABLES], other[VARIABLES]) = (input, input);
        second.updates.iter().for_each(|(at, value)| next[*at] = value.at(&other));
        let differ = first.hits[0].1.at(&own) != second.hits[0].1.at(&other);
        (differ && first.allowed.at(&own), first.step(now[0], input).1.map(|own| [own, next]))
    }

    /// Whether the target can be reached, and whether the sides can be in different states.
    pub fn explore(&self) -> (bool, bool) {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![(Default::default(), 0..1)]);
        while let Some((now, actions)) = pending.pop() {
            for (action, input) in
                actions.flat_map(|action| (0..VALUES).map(move |it| (action, it)))
            {
                match self.step(now, action, input) {
                    (true, _) => return (true, true),
                    (_, Some(next)) if seen.insert(next) => pending.push((next, 1..TARGETS + 1)),
                    _ => {}
                }
            }
        }
        (false, seen.iter().any(|[own, other]| own != other))
    }

    pub fn is_witness(&self, witness: &Witness) -> bool {
        let take = |(_, now): (bool, Option<_>), step: &Move| {
            Some(self.step(now?, step.action, step.inputs[0].to_i64()?))
        };
        witness
            .moves()
            .iter()
            .try_fold((false, Some(Default::default())), take)
            .is_some_and(|last| last.0)
    }
}
