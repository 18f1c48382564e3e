//! A chart as a state diagram of Mermaid or PlantUML.

use super::outline::Outline;
use crate::error::Result;
use crate::model::hierarchy::{Caption, Hierarchy, Kind};
use crate::model::{Model, StateId, TransitionId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flavour {
    Mermaid,
    Plantuml,
}

const KEYWORDS: [&str; 17] = [
    "",
    "state",
    "State",
    "note",
    "Note",
    "class",
    "Class",
    "style",
    "click",
    "default",
    "Default",
    "direction",
    "title",
    "hide",
    "scale",
    "as",
    "root",
];

struct Writer<'o> {
    outline: &'o Outline,
    flavour: Flavour,
    /// By the state between whose braces they stand. Those of none come last.
    arrows: std::collections::BTreeMap<Option<StateId>, Vec<String>>,
}

impl Outline {
    pub fn uml(model: &Model, flavour: Flavour) -> Result<String> {
        let outline = &Self::of(model, char::is_alphanumeric, &KEYWORDS)?;
        let (Outline { machine, hierarchy, .. }, root) = (outline, Hierarchy::root());
        let history = hierarchy.nodes.find(|it| matches!(it.kind, Kind::History { .. }));
        if let Some(history) = history.filter(|_| flavour == Flavour::Mermaid) {
            return Err(machine
                .source
                .error(machine.states[history].span, "Mermaid has no history")
                .help("PlantUML and SCXML do")
                .into());
        }
        let mut writer = Writer { outline, flavour, arrows: Default::default() };
        machine.transitions.ids().for_each(|id| writer.add_arrow(id));
        let is_touched =
            machine.transitions.iter().any(|it| it.source == root || it.target == Some(root));
        let mut lines = match is_touched || hierarchy.nodes[root].kind == Kind::Parallel {
            true => [vec![format!("[*] --> {}", outline.ids[root])], writer.state(root)].concat(),
            false => writer.inside(root),
        };
        lines.extend(writer.arrows.remove(&None).unwrap_or_default());
        Ok(match flavour {
            Flavour::Mermaid => format!("stateDiagram-v2\n    {}\n", lines.join("\n    ")),
            Flavour::Plantuml => {
                format!("@startuml\nhide empty description\n{}\n@enduml\n", lines.join("\n"))
            }
        })
    }
}

impl Writer<'_> {
    /// With a code for each character that would mean something, and for those in `more`.
    fn escaped(&self, text: &str, more: &str) -> String {
        let each = text.char_indices().map(|(at, it)| {
            let next = text[at + it.len_utf8()..].chars().next().unwrap_or(' ');
            let is_special = more.contains(it)
                || it == '\\'
                || "<&".contains(it) && (next.is_alphabetic() || "/#".contains(next))
                || if self.flavour == Flavour::Mermaid {
                    "#;:%{}".contains(it)
                } else {
                    it == '\'' || it == '%'
                };
            match self.flavour {
                _ if it.is_control() => " ".into(),
                _ if !is_special => it.to_string(),
                Flavour::Mermaid => format!("#{};", u32::from(it)),
                Flavour::Plantuml => format!("<U+{:04X}>", u32::from(it)),
            }
        });
        each.collect()
    }

    fn is_star(&self, state: StateId) -> bool {
        let name = &self.outline.machine.states[state].name;
        self.outline.hierarchy.nodes[state].is_marker
            && (name.starts_with("(start") || name.starts_with("(end"))
    }

    fn name(&self, state: StateId) -> String {
        let Outline { hierarchy, ids, .. } = self.outline;
        match (hierarchy.nodes[state].kind, hierarchy.nodes[state].parent) {
            (Kind::History { is_deep }, Some(parent)) => {
                let owner = if hierarchy.nodes[parent].is_marker || parent == Hierarchy::root() {
                    ""
                } else {
                    &ids[parent]
                };
                format!("{owner}[H{}]", if is_deep { "*" } else { "" })
            }
            _ if self.is_star(state) => "[*]".into(),
            _ => ids[state].clone(),
        }
    }

    fn add_arrow(&mut self, id: TransitionId) {
        let Outline { machine, hierarchy, ids } = self.outline;
        let (source, arrow) = (machine.transitions[id].source, &hierarchy.arrows[id]);
        let Caption { event, guard, action } = &arrow.caption;
        let action =
            if arrow.targets.is_empty() && action.is_empty() { "(nothing)" } else { action };
        let is_implied = arrow.targets.first().is_some_and(|it| {
            *event == format!("to {}", machine.states[*it].name) && !hierarchy.nodes[*it].is_marker
        });
        let event = if is_implied && hierarchy.nodes[source].children.is_empty() {
            String::new()
        } else {
            self.escaped(event, "[/")
        };
        let words =
            Caption { event, guard: self.escaped(guard, "[]"), action: self.escaped(action, "") }
                .text();
        let label = if words.is_empty() { words } else { format!(" : {words}") };
        // Both tools move a state into the braces that mention it.
        let place = |target: StateId| {
            let star = [source, target]
                .into_iter()
                .find(|it| self.is_star(*it) || self.name(*it).starts_with("[H"));
            let parents = [source, target].map(|it| hierarchy.nodes[it].parent);
            star.map_or(parents[0].filter(|_| parents[0] == parents[1]), |it| {
                hierarchy.nodes[it].parent
            })
        };
        let (place, lines) = match arrow.targets[..] {
            [] => (place(source), vec![format!("{}{label}", ids[source])]),
            [target] => (
                place(target),
                vec![format!("{} --> {}{label}", self.name(source), self.name(target))],
            ),
            _ => {
                let fork = format!("{}_fork_{}", ids[source], crate::ids::Id::index(id));
                let first = [
                    format!("state {fork} <<fork>>"),
                    format!("{} --> {fork}{label}", ids[source]),
                ];
                (
                    None,
                    first
                        .into_iter()
                        .chain(
                            arrow.targets.iter().map(|it| format!("{fork} --> {}", self.name(*it))),
                        )
                        .collect(),
                )
            }
        };
        self.arrows.entry(place).or_default().extend(lines);
    }

    fn state(&self, state: StateId) -> Vec<String> {
        let Outline { machine, hierarchy, ids } = self.outline;
        let (node, id, name) = (&hierarchy.nodes[state], &ids[state], &machine.states[state].name);
        let head = if name == id {
            format!("state {id}")
        } else {
            format!("state \"{}\" as {id}", self.escaped(name, "\""))
        };
        let mut lines = match node.kind {
            Kind::History { .. } => {
                return node
                    .initial
                    .iter()
                    .take(1)
                    .map(|it| format!("{} --> {}", self.name(state), self.name(*it)))
                    .collect();
            }
            _ if self.is_star(state) => return Vec::new(),
            Kind::Choice => vec![format!("state {id} <<choice>>")],
            Kind::Fork => vec![format!("state {id} <<fork>>")],
            // Mermaid does not draw a state that is only declared with the keyword.
            _ if node.children.is_empty() => {
                vec![if name == id && self.flavour == Flavour::Mermaid { id.clone() } else { head }]
            }
            _ => [format!("{head} {{")]
                .into_iter()
                .chain(self.inside(state).iter().map(|it| format!("    {it}")))
                .chain(["}".into()])
                .collect(),
        };
        // Mermaid refuses a text on a state with states inside, and shows one in place of the name.
        if !node.captions.is_empty()
            && (self.flavour == Flavour::Plantuml || node.children.is_empty())
        {
            lines.extend(
                (self.flavour == Flavour::Mermaid && name == id).then(|| format!("{id} : {id}")),
            );
            lines.extend(node.captions.iter().map(|it| format!("{id} : {}", self.escaped(it, ""))));
        }
        lines.extend(machine.states[state].is_final.then(|| format!("{id} --> [*]")));
        lines
    }

    fn inside(&self, state: StateId) -> Vec<String> {
        let (nodes, node) = (&self.outline.hierarchy.nodes, &self.outline.hierarchy.nodes[state]);
        let mut lines = Vec::new();
        if node.kind == Kind::Parallel {
            let region = |it: &StateId| match nodes[*it].is_marker {
                true => self.inside(*it),
                false => [vec![format!("[*] --> {}", self.name(*it))], self.state(*it)].concat(),
            };
            lines.extend(Vec::from_iter(node.children.iter().map(region)).join(&"--".to_owned()));
        } else {
            let others = nodes
                .entries()
                .filter(|it| it.1.parent == Some(state) && !it.1.kind.can_be_active())
                .map(|it| it.0);
            lines.extend(node.children.iter().copied().chain(others).flat_map(|it| self.state(it)));
            lines.extend(
                node.initial
                    .iter()
                    .take(1)
                    .filter(|it| !self.is_star(**it))
                    .map(|it| format!("[*] --> {}", self.name(*it))),
            );
        }
        lines.extend(self.arrows.get(&Some(state)).cloned().unwrap_or_default());
        lines
    }
}
