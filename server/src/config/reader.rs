//! Reads a JSON syntax tree into the settings' types, with the rules that hold for every key.
//!
//! `{env:NAME}` is expanded, a number or boolean may be written as a string, `null` or an empty string means the
//! default, and an error knows its key and its place in the file.

use super::{dotenv::Environment, values};
use jsonc_parser::{
    ast::{ObjectProp, Value},
    common::Ranged,
};
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, Visitor};
use std::{collections::HashSet, fmt, path::Path};

/// A newtype of this name is given its string as an absolute path.
pub const PATH: &str = "path from the config's folder";

#[derive(Debug)]
pub struct Error {
    message: String,
    /// From the outermost key inwards.
    keys: Vec<String>,
    /// The byte of the file at which the fault lies.
    pub offset: Option<usize>,
}

impl Error {
    fn at(mut self, node: &impl Ranged) -> Self {
        self.offset.get_or_insert(node.start());
        self
    }

    fn under(mut self, property: &ObjectProp) -> Self {
        self.keys.insert(0, property.name.as_str().to_owned());
        self.at(property)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.keys.is_empty() {
            write!(f, "{}: ", self.keys.join(".").escape_debug())?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { message: message.to_string(), keys: Vec::new(), offset: None }
    }

    fn unknown_field(name: &str, valid: &'static [&'static str]) -> Self {
        Self::custom(format!("unknown key. {}", suggest(name, valid)))
    }

    fn unknown_variant(name: &str, valid: &'static [&'static str]) -> Self {
        Self::custom(format!("unknown value {name:?}. {}", suggest(name, valid)))
    }
}

fn suggest(name: &str, valid: &[&str]) -> String {
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    let all = format!("Valid here: {}", valid.join(", "));
    match valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) > 0.85 => format!("Did you mean {nearest:?}?"),
        Some(nearest) if likeness(nearest) > 0.7 => format!("Did you mean {nearest:?}? {all}"),
        _ => all,
    }
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub value: &'a Value<'a>,
    pub env: &'a Environment,
    pub base_dir: &'a Path,
}

impl<'a> Reader<'a> {
    fn with(self, value: &'a Value<'a>) -> Self {
        Self { value, ..self }
    }

    /// A single value as text, whether or not it was written in quotes.
    fn text(self, expected: &str) -> Result<String, Error> {
        match self.value {
            Value::StringLit(string) => Ok(self.expand(&string.value)),
            Value::NumberLit(number) => Ok(number.value.to_owned()),
            Value::BooleanLit(boolean) => Ok(boolean.value.to_string()),
            _ => Err(self.mismatch(expected)),
        }
    }

    fn expand(self, mut rest: &str) -> String {
        let mut text = String::new();
        while let Some((before, reference)) = rest.split_once("{env:")
            && let Some((name, after)) = reference.split_once('}')
        {
            text += before;
            text += self.env.get(name).unwrap_or_default();
            rest = after;
        }
        text + rest
    }

    fn is_unset(self) -> bool {
        matches!(self.value, Value::NullKeyword(_)) || self.text("").is_ok_and(|text| text.trim().is_empty())
    }

    /// Quotes the value as it was written, so that a secret from the environment stays out of the log.
    fn mismatch(self, expected: &str) -> Error {
        let found = match self.value {
            Value::Object(_) => "an object".to_owned(),
            Value::Array(_) => "a list".to_owned(),
            single => serde_json::Value::from(single.clone()).to_string(),
        };
        Error::custom(format!("expected {expected}, found {found}"))
    }

    fn parse<T: std::str::FromStr>(self, expected: &str) -> Result<T, Error> {
        self.text(expected)?.trim().to_ascii_lowercase().parse().map_err(|_| self.mismatch(expected))
    }

    fn properties(self) -> Result<&'a [ObjectProp<'a>], Error> {
        let Value::Object(object) = self.value else { return Err(self.mismatch("an object in { }")) };
        let mut seen = HashSet::new();
        match object.properties.iter().find(|property| !seen.insert(property.name.as_str())) {
            Some(again) => Err(Error::custom("duplicate key. Keep one of the two").under(again)),
            None => Ok(&object.properties),
        }
    }
}

macro_rules! whole_numbers {
    ($($method:ident $visit:ident $type:ty,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.parse(&format!("a whole number from {} to {}", <$type>::MIN, <$type>::MAX))?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::StringLit(_) => self.deserialize_string(visitor),
            Value::NumberLit(number) if number.value.parse::<i64>().is_ok() => self.deserialize_i64(visitor),
            Value::NumberLit(_) => self.deserialize_f64(visitor),
            Value::BooleanLit(boolean) => visitor.visit_bool(boolean.value),
            Value::Object(_) => self.deserialize_map(visitor),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::NullKeyword(_) => visitor.visit_unit(),
        }
    }

    whole_numbers! {
        deserialize_u8 visit_u8 u8,
        deserialize_u16 visit_u16 u16,
        deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64,
        deserialize_i64 visit_i64 i64,
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f64(self.parse("a number")?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.parse("true or false")?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_string(visitor)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_string(self.text("a string")?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_unset() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Error> {
        if name != PATH {
            return visitor.visit_newtype_struct(self);
        }
        let path = values::absolute(self.base_dir, &self.text("a path")?);
        visitor.visit_newtype_struct(path.as_os_str().as_encoded_bytes().into_deserializer())
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let text = self.text(&format!("one of {}", variants.join(", ")))?;
        let known = variants.iter().find(|variant| variant.eq_ignore_ascii_case(text.trim()));
        visitor.visit_enum(known.copied().unwrap_or(&text).into_deserializer())
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Value::Array(array) = self.value else { return Err(self.mismatch("a list in [ ]")) };
        visitor.visit_seq(Elements(array.elements.iter().map(|element| self.with(element))))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(Properties { reader: self, rest: self.properties()?.iter(), current: None })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        // An unknown key is passed on even when it is unset, so that its spelling is reported.
        let counts = |key: &&ObjectProp| !(fields.contains(&key.name.as_str()) && self.with(&key.value).is_unset());
        visitor.visit_map(Properties { reader: self, rest: self.properties()?.iter().filter(counts), current: None })
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 f32 char bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}

struct Elements<I>(I);

impl<'de, 'a, I: Iterator<Item = Reader<'a>>> de::SeqAccess<'de> for Elements<I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.0.next().map(|element| seed.deserialize(element).map_err(|error| error.at(element.value))).transpose()
    }
}

struct Properties<'a, I> {
    reader: Reader<'a>,
    rest: I,
    current: Option<&'a ObjectProp<'a>>,
}

impl<'de, 'a, I: Iterator<Item = &'a ObjectProp<'a>>> de::MapAccess<'de> for Properties<'a, I> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.current = self.rest.next();
        let Some(property) = self.current else { return Ok(None) };
        let key = seed.deserialize(property.name.as_str().into_deserializer());
        key.map(Some).map_err(|error: Error| error.under(property))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let property = self.current.expect("serde asks for a key before its value");
        seed.deserialize(self.reader.with(&property.value)).map_err(|error| error.under(property))
    }
}
