//! The models and modes that an agent has in a session, and how to switch between them.

use super::{Fault, connection::Connection};
use agent_client_protocol::UntypedMessage;
use chat_bridge_protocol::Named;
use serde_json::{Value, json};

/// Mode ids that agents use, the most cautious first.
const CAUTIOUS_MODES: &[&str] = &["read-only", "readonly", "read_only", "ask", "default", "manual", "plan"];

pub fn is_cautious(mode: &str) -> bool {
    CAUTIOUS_MODES.iter().any(|cautious| cautious.eq_ignore_ascii_case(mode))
}

/// What an agent offers in a session that it has just opened.
#[derive(Default)]
pub struct Offer {
    pub model: Option<Setting>,
    pub mode: Option<Setting>,
    /// The session was loaded, so its history comes again as updates.
    pub replays: bool,
}

impl Offer {
    /// Reads the reply as plain JSON, since the crate no longer knows the older list of models.
    pub fn read(reply: &Value) -> Self {
        Self {
            model: Setting::option(reply, "model").or_else(|| Setting::list(&reply["models"], &MODEL_LIST)),
            mode: Setting::option(reply, "mode").or_else(|| Setting::list(&reply["modes"], &MODE_LIST)),
            replays: false,
        }
    }

    /// The most cautious mode that we know by name.
    pub fn cautious_mode(&self) -> Option<&str> {
        let offered = &self.mode.as_ref()?.values;
        let find = |mode: &&str| offered.iter().find(|offered| offered.id.eq_ignore_ascii_case(mode));
        CAUTIOUS_MODES.iter().find_map(find).map(|mode| mode.id.as_str())
    }

    /// An agent may list hundreds of models, which an open session need not hold.
    pub fn without_lists(mut self) -> Self {
        self.model.iter_mut().chain(&mut self.mode).for_each(|setting| setting.values = Vec::new());
        self
    }
}

/// The names in one of the lists that came before config options.
struct List {
    current: &'static str,
    values: &'static str,
    id: &'static str,
    method: &'static str,
    parameter: &'static str,
}

const MODEL_LIST: List = List {
    current: "currentModelId",
    values: "availableModels",
    id: "modelId",
    method: "session/set_model",
    parameter: "modelId",
};
const MODE_LIST: List = List {
    current: "currentModeId",
    values: "availableModes",
    id: "id",
    method: "session/set_mode",
    parameter: "modeId",
};

enum Switch {
    /// The config option with this id.
    Option(String),
    List(&'static List),
}

pub struct Setting {
    switch: Switch,
    pub current: String,
    pub values: Vec<Named>,
}

impl Setting {
    fn option(reply: &Value, category: &str) -> Option<Self> {
        let options = || items(&reply["configOptions"]);
        let option =
            options().find(|it| it["category"] == category).or_else(|| options().find(|it| it["id"] == category))?;
        // Its values may come in groups.
        let values = items(&option["options"]).flat_map(|it| items(&it["options"]).chain([it]));
        Some(Self {
            switch: Switch::Option(option["id"].as_str()?.into()),
            current: option["currentValue"].as_str()?.into(),
            values: values.filter_map(|it| named(it, "value")).collect(),
        })
    }

    fn list(state: &Value, list: &'static List) -> Option<Self> {
        Some(Self {
            switch: Switch::List(list),
            current: state[list.current].as_str()?.into(),
            values: items(&state[list.values]).filter_map(|it| named(it, list.id)).collect(),
        })
    }

    pub fn find(&self, id: &str) -> Option<&Named> {
        self.values.iter().find(|value| value.id == id)
    }

    pub fn has(&self, id: &str) -> bool {
        self.current == id || self.find(id).is_some()
    }

    pub async fn set(&mut self, agent: &Connection, session: &str, id: &str) -> Result<(), Fault> {
        if self.current == id {
            return Ok(());
        }
        let (method, params) = match &self.switch {
            Switch::Option(option) => {
                ("session/set_config_option", json!({"sessionId": session, "configId": option, "value": id}))
            }
            Switch::List(list) => (list.method, json!({"sessionId": session, list.parameter: id})),
        };
        agent.request(UntypedMessage::new(method, params)?).await?;
        self.current = id.into();
        Ok(())
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn named(value: &Value, key: &str) -> Option<Named> {
    let id = value[key].as_str()?;
    Some(Named { id: id.into(), name: value["name"].as_str().filter(|name| !name.is_empty()).unwrap_or(id).into() })
}
