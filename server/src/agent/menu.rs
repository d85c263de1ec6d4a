//! The models, modes and commands that the admin offers of an agent, and how a session is held to them.

use super::{
    Agent, Fault, Lease, Session,
    choice::Kind,
    offer::{Offer, Setting},
    opencode,
};
use crate::{config::Acp, store::ChoiceRecord};
use chat_bridge_protocol::{AgentOffer, Choice, FailureCode, Named, SlashCommand};
use std::sync::Arc;

/// A longer description of a command keeps its start.
const DESCRIPTION_BYTES: usize = 200;
/// A note about a model or mode that the agent lacks names this many that it has.
const SUGGESTIONS: usize = 20;

/// What the admin listed and the agent has, after the default.
#[derive(Clone, Default)]
pub struct Menu {
    models: Vec<Named>,
    modes: Vec<Named>,
}

impl Agent {
    pub fn settings(&self) -> &Acp {
        &self.config.acp
    }

    pub fn offer(&self) -> AgentOffer {
        let Menu { models, modes } = self.menu.lock().unwrap().clone().unwrap_or_default();
        let (settings, described) = (self.settings(), self.shared.commands.lock().unwrap());
        let command = |name: &String| {
            let text = described.iter().find(|it| it.name == *name).map_or("", |it| &it.description);
            SlashCommand { name: name.clone(), description: text[..text.floor_char_boundary(DESCRIPTION_BYTES)].into() }
        };
        AgentOffer {
            id: settings.name.clone(),
            name: settings.title.clone().unwrap_or_else(|| settings.name.clone()),
            models,
            modes: if settings.modes.is_empty() { Vec::new() } else { modes },
            commands: settings.commands.iter().map(command).collect(),
        }
    }

    /// What is still on offer of an earlier choice. The defaults take the place of the rest.
    pub fn permit(&self, choice: &ChoiceRecord) -> Choice {
        let (settings, menu) = (self.settings(), self.menu.lock().unwrap());
        let keep = |id: Option<&String>, listed: &[String], offered: Option<&Vec<Named>>| {
            let is_offered = |id: &&String| match offered {
                Some(offered) => offered.iter().any(|it| it.id == **id),
                None => listed.contains(id),
            };
            id.filter(is_offered).cloned()
        };
        Choice {
            agent: settings.name.clone(),
            model: keep(choice.model.as_ref(), &settings.models, menu.as_ref().map(|menu| &menu.models)),
            mode: keep(choice.mode.as_ref(), &settings.modes, menu.as_ref().map(|menu| &menu.modes)),
            gone: false,
        }
    }

    /// No `model` means the default.
    pub fn takes_images(&self, model: Option<&str>) -> bool {
        let model = model.or(self.model.get().map(String::as_str));
        self.sighted.lock().unwrap().iter().any(|sighted| sighted.is_none() || sighted.as_deref() == model)
    }

    /// Takes the menu from a new session that has the defaults.
    pub(super) fn learn_menu(&self, offer: &Offer) {
        let (settings, mut about) = (self.settings(), self.about.lock().unwrap());
        let mut note = |key: &str, id: &str, setting: &Option<Setting>| {
            let had = setting.iter().flat_map(|it| &it.values).take(SUGGESTIONS).map(|it| it.id.as_str());
            let had = had.collect::<Vec<_>>().join(", ");
            let note = format!(
                "{}.{key} lists \"{id}\", which the agent does not have, so it is not offered. It has: {}.",
                settings.key(),
                if had.is_empty() { "none" } else { &had }
            );
            if !about.notes.contains(&note) {
                about.notes.push(note);
            }
        };
        let mut list = |key: &str, setting: &Option<Setting>, listed: &[String]| {
            let default = setting.iter().map(|it| {
                it.find(&it.current).cloned().unwrap_or(Named { id: it.current.clone(), name: it.current.clone() })
            });
            let mut offered: Vec<Named> = default.collect();
            for id in listed {
                match setting.as_ref().and_then(|it| it.find(id)) {
                    Some(found) if offered.contains(found) => {}
                    Some(found) => offered.push(found.clone()),
                    None => note(key, id, setting),
                }
            }
            offered
        };
        let models = list("models", &offer.model, &settings.models);
        let modes = match self.choice.kind {
            Kind::OpenCode(_) => opencode::modes::offered(&settings.modes),
            _ => list("modes", &offer.mode, &settings.modes),
        };
        let ids = |list: &[Named]| list.iter().skip(1).map(|it| it.id.clone()).collect();
        (about.other_models, about.other_modes) = (ids(&models), ids(&modes));
        about.model = offer.model.as_ref().map(|model| model.current.clone());
        *self.menu.lock().unwrap() = Some(Menu { models, modes });
    }

    /// Gives a session that has just opened the model and mode of `choice`, whatever it remembers.
    pub(super) async fn configure(
        &self,
        process: &Lease,
        session: &str,
        offer: &mut Offer,
        choice: &ChoiceRecord,
    ) -> Result<(), Fault> {
        if let (Kind::OpenCode(opencode), Some(api)) = (&self.choice.kind, &process.api) {
            let survey = async {
                let (model, notes) = opencode.survey(api).await?;
                self.about.lock().unwrap().notes.extend(notes);
                let sighted = opencode::sighted_models(api).await;
                *self.sighted.lock().unwrap() = sighted.into_iter().map(Some).collect();
                Ok::<_, Fault>(model)
            };
            self.model.get_or_try_init(|| survey).await?;
        } else if process.connection.capabilities.prompt_capabilities.image {
            *self.sighted.lock().unwrap() = vec![None];
        }
        let (mut model, mode) = self.wanted(choice);
        let has = |setting: &Option<Setting>, id: &String| setting.as_ref().is_some_and(|it| it.has(id));
        if let Some(missing) = model.take_if(|model| !has(&offer.model, model)) {
            // OpenCode falls back to a hosted model when the chosen one is not on offer.
            if process.api.is_some() {
                return Err(opencode::model_missing(&missing));
            } else if self.permit(choice).model.is_some() {
                return Err(Fault::new(FailureCode::ModelNotSet, format_args!("the agent has no model {missing}")));
            }
        }
        let mode = match mode {
            Some(mode) if process.api.is_some() || has(&offer.mode, &mode) => Some(mode),
            _ => offer.cautious_mode().map(str::to_owned),
        };
        switch(process, session, offer, model, mode).await
    }

    /// Brings an open session in line with a choice that has changed since.
    pub async fn adjust(
        self: Arc<Self>,
        mut session: Session,
        process: Lease,
        choice: ChoiceRecord,
    ) -> Result<(Session, Lease), Fault> {
        let (model, mode) = self.wanted(&choice);
        let switched = switch(&process, &session.reference.id, &mut session.offer, model, mode);
        self.within_start_time(&process, switched).await?;
        session.choice = choice;
        Ok((session, process))
    }

    /// The agent's ids for the model and the mode of `choice`, as far as we know its defaults.
    fn wanted(&self, choice: &ChoiceRecord) -> (Option<String>, Option<String>) {
        let Choice { model, mode, .. } = self.permit(choice);
        let Menu { models, modes } = self.menu.lock().unwrap().clone().unwrap_or_default();
        // Where there never was a choice, the default is up to the agent's own settings, those of the profile too.
        let default = |offered: Vec<Named>, listed: &[String], chosen: &Option<String>| {
            offered.into_iter().next().filter(|_| !listed.is_empty() || chosen.is_some()).map(|it| it.id)
        };
        match self.choice.kind {
            Kind::OpenCode(_) => {
                (model.or_else(|| self.model.get().cloned()), Some(opencode::modes::agent(mode.as_deref())))
            }
            _ => (
                model.or_else(|| default(models, &self.settings().models, &choice.model)),
                mode.or_else(|| default(modes, &self.settings().modes, &choice.mode)),
            ),
        }
    }
}

async fn switch(
    process: &Lease,
    session: &str,
    offer: &mut Offer,
    model: Option<String>,
    mode: Option<String>,
) -> Result<(), Fault> {
    for (setting, wanted) in [(&mut offer.model, model), (&mut offer.mode, mode)] {
        if let Some((setting, wanted)) = setting.as_mut().zip(wanted) {
            setting.set(&process.connection, session, &wanted).await?;
        }
    }
    Ok(())
}
