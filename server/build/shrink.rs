//! Rewrites a WebAssembly module so that it compresses better.
//!
//! Functions are sorted by name, so that copies of a generic one lie within gzip's 32 KB of each other. Then the
//! names are dropped, and imports, whose names end in a hash, are numbered.

use anyhow::Result;
use std::{collections::HashMap, convert::Infallible};
use wasm_encoder::{CodeSection, FunctionSection, ImportSection, Module, reencode::Reencode};
use wasmparser::{
    CodeSectionReader, CustomSectionReader, FunctionSectionReader, ImportSectionReader, KnownCustom, Name, Parser,
    Payload, TypeRef,
};

type Outcome<T = ()> = Result<T, wasm_encoder::reencode::Error<Infallible>>;

struct Order {
    /// The functions that the module defines, in their new order, counted from the first of them.
    defined: Vec<usize>,
    new_index: HashMap<u32, u32>,
    script: String,
}

/// Also gives the `script` that supplies the imports, under their new names.
pub fn shrink(wasm: &[u8], script: String) -> Result<(Vec<u8>, String)> {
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
    let mut order = Order { defined, new_index, script };
    order.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok((module.finish(), order.script))
}

impl Reencode for Order {
    type Error = Infallible;

    fn function_index(&mut self, old: u32) -> Outcome<u32> {
        Ok(self.new_index.get(&old).copied().unwrap_or(old))
    }

    fn parse_import_section(&mut self, section: &mut ImportSection, imports: ImportSectionReader) -> Outcome {
        for (number, import) in imports.into_imports().enumerate() {
            let import = import?;
            let (old, new) = (format!(" {}:", import.name), format!("i{number}"));
            let name = if self.script.contains(&old) { &new } else { import.name };
            self.script = self.script.replace(&old, &format!(" {new}:"));
            section.import(import.module, name, self.entity_type(import.ty)?);
        }
        Ok(())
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
