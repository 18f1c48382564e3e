//! Random protocols.

use fastrand::Rng;

pub const OPERATIONS: [&str; 4] = ["P.a", "P.b", "P.c", "Q.x"];

/// `P` is random. `Q` allows `x` twice, and must not end after just one.
pub struct Protocols {
    moves: Vec<[Option<usize>; 3]>,
    finals: Vec<bool>,
}

pub type State = (usize, usize);

impl Protocols {
    /// Half of the time, that one of several which has the fewest violations but some.
    pub fn tight<T>(
        rng: &mut Rng,
        most_states: usize,
        violations: impl Fn(&Self) -> Vec<T>,
    ) -> (Self, Vec<T>) {
        let tries = if rng.bool() { 1 } else { 12 };
        let candidates = (0..tries).map(|_| Self::random(rng, most_states));
        let judged = candidates.map(|protocols| (violations(&protocols), protocols));
        let (found, protocols) = judged.min_by_key(|each| each.0.len().wrapping_sub(1)).unwrap();
        (protocols, found)
    }

    /// It forbids very little, so that verdicts hang on single states and moves.
    fn random(rng: &mut Rng, most_states: usize) -> Self {
        let (count, ascending) = (rng.usize(2..=most_states), rng.bool());
        let mut target = |from: usize| match ascending || rng.bool() {
            true => Some((from + rng.usize(..2)).min(count - 1)),
            false => Some(rng.usize(..count)),
        };
        let mut moves: Vec<_> = (0..count).map(|from| [(); 3].map(|()| target(from))).collect();
        let mut finals = vec![true; count];
        match rng.bool() {
            true => moves[rng.usize(..count)][rng.usize(..3)] = None,
            false => finals[rng.usize(..count)] = false,
        }
        Self { moves, finals }
    }

    /// `None` if the operation is forbidden.
    pub fn next(&self, (p, q): State, operation: u8) -> Option<State> {
        match operation {
            3 => (q < 2).then_some((p, q + 1)),
            _ => Some((self.moves[p][operation as usize]?, q)),
        }
    }

    pub fn is_final(&self, (p, q): State) -> bool {
        self.finals[p] && q != 1
    }

    pub fn text(&self) -> String {
        let state = |(index, moves): (usize, &[Option<usize>; 3])| {
            let initial = if index == 0 { "initial " } else { "" };
            let is_final = if self.finals[index] { "final " } else { "" };
            let moves = moves.iter().zip(["a", "b", "c"]);
            let moves: String =
                moves.flat_map(|(to, op)| Some(format!("{op} -> S{} ", (*to)?))).collect();
            format!("  {initial}{is_final}state S{index} {{ {moves}}}\n")
        };
        let states: String = self.moves.iter().enumerate().map(state).collect();
        format!(
            "protocol P {{\n{states}}}\nprotocol Q {{ initial final state T0 {{ x -> T1 }} \
             state T1 {{ x -> T2 }} final state T2 {{ }} }}\n"
        )
    }
}
