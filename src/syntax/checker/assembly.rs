//! Systems, flattened into one list of components.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::nodes::{Assembly, Member, Members, Node};
use super::operand::Operand;
use super::scope::{Checked, Checker, Reported, TypeName};
use crate::ids::{Id, IdVec};
use crate::model::wiring::Onward;
use crate::model::{ComponentId, Machine, Param, ParamId};
use crate::syntax::cursor::Name;
use crate::syntax::item::Item;

const MOST_COMPONENTS: usize = 4_096;
const DEEPEST: usize = 32;

/// What `part` sets, and the params of its system that those values read.
#[derive(Default)]
pub(super) struct Given<'f> {
    pub values: FxHashMap<&'f str, Operand>,
    pub params: IdVec<ParamId, Param>,
}

/// The machines and systems of a file.
pub(super) struct Library<'f> {
    pub items: IndexMap<&'f str, &'f Item>,
    /// Each machine as it is without a `part` that sets anything.
    pub machines: FxHashMap<&'f str, Machine>,
}

/// Where a copy stands.
#[derive(Clone, Copy, Default)]
pub(super) struct Site<'s> {
    /// Its name as a part, such as `left.worker[2]`. The model itself has none.
    pub path: Option<&'s str>,
    /// The systems around it.
    pub within: &'s [&'s str],
}

impl Site<'_> {
    pub fn name_of(&self, member: &str) -> String {
        self.path.map_or(member.into(), |path| format!("{path}.{member}"))
    }
}

impl<'f> Checker<'f> {
    pub fn library(&mut self, items: &'f [Item]) -> Library<'f> {
        let mut library = Library { items: IndexMap::new(), machines: FxHashMap::default() };
        for item in items {
            if let Item::Machine(name, members) = item {
                library.machines.insert(&name.text, self.machine(name, members));
            }
            if let Item::Machine(name, _) | Item::System(name, _) | Item::Network(name, _) = item {
                library.items.insert(&name.text, item);
            }
        }
        library
    }

    /// The components of a machine or a system that stands alone.
    pub fn assemble(&mut self, library: &Library<'f>, name: &Name) -> Checked<Assembly> {
        let placed = self.place_copy(library, name, Site::default(), Given::default());
        self.check_fairness();
        let assembly = std::mem::take(&mut self.assembly);
        placed.map(|_| assembly)
    }

    pub fn add_component(&mut self, machine: Machine, name: &Name) -> Checked<ComponentId> {
        if self.assembly.components.len() == MOST_COMPONENTS {
            let message =
                format!("the system is past the limit of {MOST_COMPONENTS} parts and channels");
            return self.fail(name.span, message);
        }
        Ok(self.assembly.components.push(machine))
    }

    pub fn place_copy(
        &mut self,
        library: &Library<'f>,
        definition: &Name,
        site: Site,
        given: Given<'f>,
    ) -> Checked<Node<'f>> {
        let text = &*definition.text;
        let Some(item) = library.items.get(text) else {
            return self.unknown("machine or system", definition, library.items.keys().copied());
        };
        if site.within.contains(&text) {
            return self.fail(definition.span, format!("`{text}` would be a part of itself"));
        } else if site.within.len() == DEEPEST {
            return self
                .fail(definition.span, format!("systems nest past the limit of {DEEPEST} levels"));
        }
        let within = &[site.within, &[text]].concat();
        let node = match item {
            Item::System(_, links) => {
                return self.place_chain(library, links, Site { within, ..site });
            }
            Item::Network(name, members) => self.apart(given, |checker| {
                checker.network(library, name, members, Site { within, ..site })
            })?,
            Item::Machine(name, members) => {
                let machine = match given.values.is_empty() {
                    true => library.machines[text].clone(),
                    false => self.apart(given, |checker| checker.machine(name, members)),
                };
                if site.path.is_some() {
                    self.spend(
                        machine.subexpressions().count() + machine.transitions.len(),
                        definition.span,
                    )?;
                }
                let entry = self.add_component(machine, definition)?;
                Node { entry, exit: entry, members: Members::new() }
            }
            _ => return Err(Reported),
        };
        let machine = &mut self.assembly.components[node.entry];
        if let Some(path) = site.path {
            machine.placement.definition = Some(std::mem::replace(&mut machine.name, path.into()));
        }
        Ok(node)
    }

    /// Checks a machine or a system while the one that it is a part of is set aside.
    fn apart<T>(&mut self, given: Given<'f>, check: impl FnOnce(&mut Self) -> T) -> T {
        let names = Vec::from_iter(self.names.extract_if(|_, it| it.in_machine));
        let types = Vec::from_iter(
            self.types.extract_if(|_, it| matches!(it, TypeName::Declared(_, true))),
        );
        let outer =
            (std::mem::take(&mut self.draft), std::mem::take(&mut self.inner), self.in_machine);
        (self.draft.given, self.draft.machine.params) = (given.values, given.params);
        let checked = check(self);
        (self.draft, self.inner, self.in_machine) = outer;
        self.names.extend(names);
        self.types.extend(types);
        checked
    }

    fn place_chain(
        &mut self,
        library: &Library<'f>,
        links: &'f [Name],
        site: Site,
    ) -> Checked<Node<'f>> {
        let (mut nodes, mut members) = (Vec::<Rc<Node>>::new(), Members::new());
        for link in self.flattened(library, links)? {
            let path = site.path.map(|_| site.name_of(&link.text));
            let is_network = matches!(library.items[&*link.text], Item::Network(..));
            let path = path.or(is_network.then(|| link.text.clone()));
            let site = Site { path: path.as_deref(), ..site };
            let node = Rc::new(self.place_copy(library, link, site, Given::default())?);
            members.insert(
                &link.text,
                Member { copies: vec![node.clone()], first: None, is_channel: false },
            );
            nodes.push(node);
        }
        let Assembly { components, queues, .. } = &mut self.assembly;
        let (end, mut deferring) = (components.len(), None);
        for pair in nodes.windows(2) {
            let next = pair[1].entry;
            let (queue, blame) =
                (queues.push(ComponentId::new(end - 1)), site.path.map(|_| links[0].span));
            components[pair[0].exit].placement.onward = Onward::Next { to: next, queue, blame };
            for earlier in &mut (**components)[pair[0].entry.index()..next.index()] {
                earlier.placement.yields_to.push(next.index()..end);
            }
            deferring = deferring.or(components[next]
                .states
                .iter()
                .find(|it| !it.deferred.is_empty())
                .map(|it| it.span));
        }
        if let Some(span) = deferring {
            return self.fail(
                span,
                "this state defers a message, but in a chain that comes without a channel",
            );
        }
        let (first, last) = nodes.first().zip(nodes.last()).ok_or(Reported)?;
        Ok(Node { entry: first.entry, exit: last.exit, members })
    }

    /// The machines and networks of a chain, with the chains in it opened.
    fn flattened(&mut self, library: &Library<'f>, links: &'f [Name]) -> Checked<Vec<&'f Name>> {
        let (mut chain, mut seen) = (Vec::new(), FxHashSet::default());
        for link in links {
            let mut pending = vec![link];
            while let Some(name) = pending.pop() {
                if !seen.insert(&name.text) {
                    let message = format!("`{}` may appear only once in a system", name.text);
                    return self.fail(link.span, message);
                }
                match library.items.get(&*name.text) {
                    Some(Item::System(_, inner)) => pending.extend(inner.iter().rev()),
                    Some(_) => chain.push(name),
                    None => {
                        return self.unknown(
                            "machine or system",
                            name,
                            library.items.keys().copied(),
                        );
                    }
                }
            }
        }
        Ok(chain)
    }
}
