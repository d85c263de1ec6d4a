//! ACP elicitation: the agent's schema as a form, and the person's answers as its JSON.

use chat_bridge_protocol::{FieldKind, Form, FormField, FormState};
use serde_json::{Map, Value, json};

pub const METHOD: &str = "elicitation/create";
/// A larger request is cancelled.
const FORM_BYTES: usize = 128 * 1024;

/// The form for a request, or why it is not shown. It is read untyped, since the crate sorts fields by name.
pub fn form(request: &Value) -> Result<Form, &'static str> {
    if request["mode"].as_str().is_some_and(|mode| mode != "form") {
        return Err("only forms are offered");
    }
    // Codex marks forms that grant a tool. Who may grant one is the admin's choice, in `approvals`.
    if request["_meta"].as_object().is_some_and(|meta| meta.keys().any(|key| key.contains("approval"))) {
        return Err("it asks to approve a tool");
    }
    if request.to_string().len() > FORM_BYTES {
        return Err("it is too large");
    }
    let schema = &request["requestedSchema"];
    let mut fields = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let required = items(&schema["required"]).any(|required| required == name);
        match field(name, property, required) {
            Some(field) => fields.push(field),
            None if required => return Err("it needs a field of an unknown type"),
            None => {}
        }
    }
    Ok(Form { message: request["message"].as_str().unwrap_or_default().into(), fields, state: FormState::Waiting })
}

fn field(name: &str, property: &Value, required: bool) -> Option<FormField> {
    let listing = property.get("items").unwrap_or(property);
    let plain = items(&listing["enum"]).filter_map(|value| Some((text(value)?, text(value)?)));
    let titled = items(&listing["oneOf"]).chain(items(&listing["anyOf"])).filter_map(|option| {
        let value = text(&option["const"])?;
        Some((value.clone(), text(&option["title"]).unwrap_or(value)))
    });
    let options: Vec<_> = plain.chain(titled).collect();
    let kind = match (property["type"].as_str()?, property["format"].as_str()) {
        ("string", _) if !options.is_empty() => FieldKind::One,
        ("array", _) if !options.is_empty() => FieldKind::Many,
        ("string", Some("email")) => FieldKind::Email,
        ("string", Some("uri")) => FieldKind::Url,
        ("string", Some("date")) => FieldKind::Date,
        ("string", Some("date-time")) => FieldKind::DateTime,
        ("string", _) => FieldKind::Text,
        ("number", _) => FieldKind::Number,
        ("integer", _) => FieldKind::Integer,
        ("boolean", _) => FieldKind::Switch,
        _ => return None,
    };
    let bound = |keys: [&str; 3]| keys.iter().find_map(|key| property[key].as_f64());
    Some(FormField {
        name: name.into(),
        label: text(&property["title"]).unwrap_or_else(|| name.into()),
        hint: text(&property["description"]),
        kind,
        required,
        min: bound(["minimum", "minLength", "minItems"]),
        max: bound(["maximum", "maxLength", "maxItems"]),
        options,
        values: items(&property["default"]).chain([&property["default"]]).filter_map(text).collect(),
    })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(scalar: &Value) -> Option<String> {
    match scalar {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(scalar.to_string()),
        _ => None,
    }
}

/// What the agent is told of a form as it was settled, or of one that was not.
pub fn response(form: Option<Form>) -> Value {
    match form {
        Some(Form { state: FormState::Answered, fields, .. }) => {
            let content: Map<_, _> =
                fields.into_iter().filter_map(|field| Some((field.name.clone(), typed(field)?))).collect();
            json!({ "action": "accept", "content": content })
        }
        Some(Form { state: FormState::Declined, .. }) => json!({ "action": "decline" }),
        _ => json!({ "action": "cancel" }),
    }
}

fn typed(field: FormField) -> Option<Value> {
    let first = field.values.first();
    Some(match field.kind {
        FieldKind::Many if field.required || first.is_some() => json!(field.values),
        FieldKind::Number => json!(first?.parse::<f64>().ok()?),
        FieldKind::Integer => json!(first?.parse::<i64>().ok()?),
        FieldKind::Switch => json!(first? == "true"),
        _ => json!(first?),
    })
}
