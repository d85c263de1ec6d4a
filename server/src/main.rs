mod config;
mod guide;
mod render;

fn main() {}
