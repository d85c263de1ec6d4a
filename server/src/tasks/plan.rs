//! Checks a task as it was written, so that a mistake is refused before anything runs.

use super::template;
use crate::{
    conversation::Context,
    refused::Refused,
    store::{ChoiceRecord, StepPlan},
};
use chat_bridge_protocol::Wish;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::{BTreeSet, HashMap};

const STEPS: usize = 100;
const ID_BYTES: usize = 64;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTask {
    #[schemars(length(min = 1, max = STEPS))]
    steps: Vec<NewStep>,
}

/// One prompt, which runs in a conversation of its own.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewStep {
    /// Letters, digits, `-` and `_`.
    id: String,
    /// `{{id.result}}` stands for that step's answer, and makes this step depend on it.
    prompt: String,
    /// The steps that must be done first.
    #[serde(default)]
    depends_on: Vec<String>,
    agent: Option<String>,
    model: Option<String>,
    mode: Option<String>,
    /// The step may be asked again if a restart of the server interrupts it.
    #[serde(default)]
    repeatable: bool,
}

pub fn check(NewTask { steps }: NewTask, context: &Context) -> Result<Vec<StepPlan>, Refused> {
    if !(1..=STEPS).contains(&steps.len()) {
        return Err(Refused::bad(format!("A task has 1 to {STEPS} steps.")));
    }
    let mut places = HashMap::new();
    for (place, NewStep { id, .. }) in steps.iter().enumerate() {
        if id.is_empty() || id.len() > ID_BYTES || !id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            return Err(Refused::bad(format!(
                "The id {:?} must be 1 to {ID_BYTES} letters, digits, - or _.",
                short(id)
            )));
        } else if places.insert(id.as_str(), place).is_some() {
            return Err(Refused::bad(format!("Two steps have the id {id:?}.")));
        }
    }
    let plan = |step: &NewStep| {
        let named =
            |refused: Refused| Refused { message: format!("Step {:?}: {}", step.id, refused.message), ..refused };
        check_step(step, &places, context).map_err(named)
    };
    let plans = steps.iter().map(plan).collect::<Result<Vec<_>, _>>()?;
    match cycle(&plans) {
        Some(ids) => Err(Refused::bad(format!("The steps depend on each other in a cycle: {}.", ids.join(" -> ")))),
        None => Ok(plans),
    }
}

fn check_step(step: &NewStep, places: &HashMap<&str, usize>, context: &Context) -> Result<StepPlan, Refused> {
    let limit = context.config.limits.message_bytes;
    if step.prompt.len() > limit as usize {
        return Err(Refused::too_long(limit));
    } else if step.prompt.trim().is_empty() {
        return Err(Refused::bad("The prompt is blank."));
    }
    let place =
        |id: &str| places.get(id).copied().ok_or_else(|| Refused::bad(format!("No step has the id {:?}.", short(id))));
    let named = step.depends_on.iter().map(String::as_str).chain(template::slots(&step.prompt).map(|(_, id)| id));
    let needs = named.map(place).collect::<Result<BTreeSet<_>, _>>()?.into_iter().collect();
    let wish = Wish { agent: step.agent.clone(), model: step.model.clone(), mode: step.mode.clone() };
    // Fixed, so that the step fails if its agent is removed, and does not go to another.
    let choice = ChoiceRecord { fixed: true, ..context.grant(&ChoiceRecord::default(), wish)? };
    Ok(StepPlan { id: step.id.clone(), prompt: step.prompt.clone(), choice, needs, repeatable: step.repeatable })
}

/// The ids around a cycle, with the first again at the end.
fn cycle(plans: &[StepPlan]) -> Option<Vec<&str>> {
    let mut left: BTreeSet<_> = (0..plans.len()).collect();
    while let Some(&free) = left.iter().find(|place| plans[**place].needs.iter().all(|need| !left.contains(need))) {
        left.remove(&free);
    }
    // Each step that is left needs another, so a walk among them must come round.
    let mut path = vec![*left.first()?];
    loop {
        let next = *plans[*path.last()?].needs.iter().find(|need| left.contains(need))?;
        let start = path.iter().position(|place| *place == next);
        path.push(next);
        if let Some(start) = start {
            return Some(path[start..].iter().map(|place| plans[*place].id.as_str()).collect());
        }
    }
}

fn short(id: &str) -> &str {
    &id[..id.floor_char_boundary(ID_BYTES)]
}
