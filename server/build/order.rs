//! Sorts a WebAssembly module's functions by name, and drops the names.
//!
//! Copies of one generic function then lie within gzip's 32 KB of each other.

use anyhow::Result;
use std::{collections::HashMap, convert::Infallible};
use wasm_encoder::{CodeSection, FunctionSection, Module, reencode::Reencode};
use wasmparser::{
    CodeSectionReader, CustomSectionReader, FunctionSectionReader, KnownCustom, Name, Parser, Payload, TypeRef,
};

type Outcome<T = ()> = Result<T, wasm_encoder::reencode::Error<Infallible>>;

struct Order {
    /// The functions that the module defines, in their new order, counted from the first of them.
    defined: Vec<usize>,
    new_index: HashMap<u32, u32>,
}

pub fn by_name(wasm: &[u8]) -> Result<Vec<u8>> {
    let (mut imported, mut defined, mut names) = (0, Vec::new(), HashMap::new());
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ImportSection(imports) => {
                imported = imports.into_imports().flatten().filter(|it| matches!(it.ty, TypeRef::Func(_))).count();
            }
            Payload::CodeSectionStart { count, .. } => defined.extend(0..count as usize),
            Payload::CustomSection(section) => {
                let KnownCustom::Name(lists) = section.as_known() else { continue };
                for list in lists {
                    let Name::Function(list) = list? else { continue };
                    names.extend(list.into_iter().flatten().map(|it| (it.index as usize, it.name)));
                }
            }
            _ => {}
        }
    }
    // Without the hash at its end, so that the order by size stays among copies.
    defined.sort_by_key(|at| names.get(&(imported + at)).map(|name| name.rsplit_once("::h").map_or(*name, |it| it.0)));
    let new_index = defined.iter().zip(imported..).map(|(old, new)| ((imported + old) as u32, new as u32)).collect();
    let mut module = Module::new();
    Order { defined, new_index }.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok(module.finish())
}

impl Reencode for Order {
    type Error = Infallible;

    fn function_index(&mut self, old: u32) -> Outcome<u32> {
        Ok(self.new_index.get(&old).copied().unwrap_or(old))
    }

    fn parse_function_section(&mut self, section: &mut FunctionSection, types: FunctionSectionReader) -> Outcome {
        let types = types.into_iter().collect::<Result<Vec<_>, _>>()?;
        self.defined.iter().for_each(|old| _ = section.function(types[*old]));
        Ok(())
    }

    fn parse_code_section(&mut self, section: &mut CodeSection, bodies: CodeSectionReader) -> Outcome {
        let bodies = bodies.into_iter().collect::<Result<Vec<_>, _>>()?;
        self.defined.clone().into_iter().try_for_each(|old| self.parse_function_body(section, bodies[old].clone()))
    }

    fn parse_custom_section(&mut self, _: &mut Module, _: CustomSectionReader) -> Outcome {
        Ok(())
    }
}
