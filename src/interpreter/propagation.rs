//! What one trigger sets off in a row of machines.

use distinguo_solvers::Number;

use super::frame::Frame;
use super::{Configuration, Emission, Halt, Interpreter, Reaction};
use crate::ids::Id;
use crate::model::{ComponentId, InputId, Trigger};
use crate::step::Message;

impl Interpreter<'_> {
    /// Moves to an instant that is not past the next timeout, and fires what is due then.
    pub(super) fn advance(
        &self,
        configuration: &mut Configuration,
        delay: &Number,
        reaction: &mut Reaction,
    ) -> Result<(), Halt> {
        for (instance, now) in self.instances.iter().zip(configuration.iter_mut()) {
            if instance.reads_clock[now.state] {
                now.clock = &now.clock + delay;
            }
            now.timers.iter_mut().flatten().for_each(|left| *left = &*left - delay);
        }
        for (id, machine) in self.model.components.entries().rev() {
            for timer in machine.timers.ids() {
                if configuration[id].timers[timer].take_if(|left| left.is_zero()).is_some() {
                    self.propagate(configuration, id, Trigger::Expiry(timer), &[], reaction)?;
                }
            }
            if configuration[id].deadline.as_ref() == Some(&configuration[id].clock) {
                self.propagate(configuration, id, Trigger::After, &[], reaction)?;
            }
        }
        Ok(())
    }

    /// Fires a trigger, then lets each later component take all that the one before it emitted.
    pub(super) fn propagate(
        &self,
        configuration: &mut Configuration,
        origin: ComponentId,
        trigger: Trigger,
        cells: &[Number],
        reaction: &mut Reaction,
    ) -> Result<(), Halt> {
        let mut sent = self.fire(configuration, origin, trigger, cells, reaction)?;
        for receiver in self.model.downstream(origin) {
            sent = self.deliver(configuration, receiver, sent, reaction)?;
        }
        Ok(())
    }

    /// Gives a component what the one before it emitted, and returns what it passes on.
    pub(super) fn deliver(
        &self,
        configuration: &mut Configuration,
        receiver: ComponentId,
        emitted: Vec<Emission>,
        reaction: &mut Reaction,
    ) -> Result<Vec<Emission>, Halt> {
        let sender = &self.model.components[ComponentId::new(receiver.index() - 1)];
        let mut sent = Vec::new();
        for emission in emitted {
            let message = sender.outputs[emission.output].message(&emission.cells);
            let (input, cells) = self.accept(configuration, receiver, &message)?;
            let trigger = Trigger::Input(input);
            sent.extend(self.fire(configuration, receiver, trigger, &cells, reaction)?);
        }
        Ok(sent)
    }

    /// Returns what the component passes on. The outputs of the last one go into the reaction.
    fn fire(
        &self,
        configuration: &mut Configuration,
        component: ComponentId,
        trigger: Trigger,
        cells: &[Number],
        reaction: &mut Reaction,
    ) -> Result<Vec<Emission>, Halt> {
        let mut frame =
            Frame::new(&self.instances[component], &mut configuration[component], cells);
        frame.choices = std::mem::take(&mut reaction.choices);
        let outcome = frame.choose(trigger).and_then(|transition| {
            reaction.fired.push((component, transition));
            frame.take(trigger, transition)
        });
        reaction.choices = frame.choices;
        reaction.probed.append(&mut frame.probed);
        if self.model.downstream(component).next().is_none() {
            reaction.outputs.append(&mut frame.emitted);
        }
        outcome.map(|()| frame.emitted)
    }

    pub(super) fn accept(
        &self,
        configuration: &Configuration,
        component: ComponentId,
        message: &Message,
    ) -> Result<(InputId, Vec<Number>), Halt> {
        let state = configuration[component].state;
        let accepted = self.accepted(component, message);
        accepted.ok_or(Halt::Unspecified { component, state, trigger: None })
    }

    /// The input that `message` names, with the cells of its arguments, if they fit.
    pub(crate) fn accepted(
        &self,
        component: ComponentId,
        message: &Message,
    ) -> Option<(InputId, Vec<Number>)> {
        let input = self.input_named(component, &message.name)?;
        Some((input, self.model.components[component].inputs[input].accept(message)?))
    }
}
