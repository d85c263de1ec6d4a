//! The agent's questions to the person, from asking to the answer that the agent gets.

use super::actor::Actor;
use crate::{
    refused::Refused,
    store::{PartRecord, parse_time},
};
use chat_bridge_protocol::{FieldKind, Form, FormField, FormState, PartId, Refusal, TurnId};
use tokio::{sync::oneshot, time::Instant};

/// Forms that may wait in one conversation. Further ones are cancelled.
const WAITING: usize = 8;
const ANSWER_BYTES: usize = 64 * 1024;

/// Dropping it tells the agent that the form is cancelled.
pub struct OpenForm {
    at: (TurnId, PartId),
    answer: oneshot::Sender<Form>,
    pub deadline: Instant,
}

impl Actor {
    pub fn show_form(&mut self, mut form: Box<Form>, answer: oneshot::Sender<Form>) {
        if self.forms.len() >= WAITING {
            return;
        }
        let (turn, mut part) = (self.answer.turn, None);
        self.answer.has_words = true;
        if self.unattended.contains(&turn) {
            form.state = FormState::Declined;
            self.log.send_modify(|log| _ = self.answer.add(log, PartRecord::Form(form.clone())));
            let _ = answer.send(*form);
            return;
        }
        self.log.send_modify(|log| part = self.answer.add(log, PartRecord::Form(form)));
        let deadline = Instant::now() + self.context.config.timeouts.approval;
        self.forms.extend(part.map(|part| OpenForm { at: (turn, part), answer, deadline }));
    }

    /// `values` has a list for each field. Without it, the person declines.
    pub async fn fill_form(&mut self, at: (TurnId, PartId), values: Option<Vec<Vec<String>>>) -> Result<(), Refused> {
        let (Some(index), Some(mut form)) = (self.forms.iter().position(|open| open.at == at), self.form(at)) else {
            return Err(Refused::new(
                Refusal::NoSuchApproval,
                "No such form waits for you. It may have been answered.",
            ));
        };
        form.state = if values.is_some() { FormState::Answered } else { FormState::Declined };
        if let Some(values) = values {
            fill(&mut form, values).map_err(Refused::bad)?;
        }
        self.replace_form(at, form.clone());
        let open = self.forms.remove(index);
        // After a failure the agent still gets the answer, and the saver tries again.
        let _ = self.save(Vec::new()).await;
        let _ = open.answer.send(form);
        Ok(())
    }

    pub fn expire_forms(&mut self) {
        while self.forms.first().is_some_and(|open| open.deadline <= Instant::now()) {
            let at = self.forms.remove(0).at;
            if let Some(form) = self.form(at) {
                self.replace_form(at, Form { state: FormState::Closed, ..form });
            }
        }
    }

    fn form(&self, (turn, part): (TurnId, PartId)) -> Option<Form> {
        match self.log.borrow().turn(turn)?.parts.get(part.0 as usize)? {
            PartRecord::Form(form) => Some(Form::clone(form)),
            _ => None,
        }
    }

    fn replace_form(&mut self, (turn, part): (TurnId, PartId), form: Form) {
        self.log.send_modify(|log| {
            if let Some(held) = log.edit_part(turn, part) {
                *held = PartRecord::Form(Box::new(form));
            }
        });
        self.heard_from_agent();
    }
}

fn fill(form: &mut Form, values: Vec<Vec<String>>) -> Result<(), String> {
    if values.len() != form.fields.len() {
        return Err(format!("The form needs {} lists of values, one for each field.", form.fields.len()));
    } else if values.iter().flatten().map(String::len).sum::<usize>() > ANSWER_BYTES {
        return Err(format!("The answers to a form have at most {ANSWER_BYTES} bytes."));
    }
    for (field, values) in form.fields.iter_mut().zip(values) {
        field.values = values.into_iter().filter(|value| !value.is_empty()).collect();
        check(field).map_err(|reason| format!("The answer to {:?} {reason}.", field.label))?;
    }
    Ok(())
}

fn check(field: &FormField) -> Result<(), &'static str> {
    let is_option = |value: &String| field.options.iter().any(|(option, _)| option == value);
    let size = match (field.kind, &field.values[..]) {
        (_, []) if !field.required => return Ok(()),
        (FieldKind::One | FieldKind::Many, values) if !values.iter().all(is_option) => {
            return Err("is not one of its options");
        }
        (FieldKind::Many, values) if values.len() <= field.options.len() => values.len() as f64,
        (_, []) => return Err("is missing"),
        (FieldKind::Number, [value]) => value.parse().ok().filter(|n: &f64| n.is_finite()).ok_or("is no number")?,
        (FieldKind::Integer, [value]) => value.parse::<i64>().map_err(|_| "is no whole number")? as f64,
        (FieldKind::Switch, [value]) if value != "true" && value != "false" => return Err("is not true or false"),
        (FieldKind::Date | FieldKind::DateTime, [value]) if parse_time(value).is_err() => return Err("is no date"),
        (_, [value]) => value.chars().count() as f64,
        _ => return Err("has too many values"),
    };
    match field.min.is_some_and(|min| size < min) || field.max.is_some_and(|max| size > max) {
        true => Err("is outside its bounds"),
        false => Ok(()),
    }
}
