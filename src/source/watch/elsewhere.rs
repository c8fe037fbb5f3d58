//! Other systems report changes after a delay, and cannot be asked whether any is still on its way.

use std::path::Path;

pub enum Queue {}

impl Queue {
    pub fn new(_max_folders: usize) -> Result<Queue, String> {
        Err("only Linux reports changes in time".to_owned())
    }

    pub fn watch(&self, _folder: &Path) {
        match *self {}
    }

    pub fn end_round(&mut self) -> Result<(), String> {
        match *self {}
    }

    pub fn drain(&mut self, _is_read: impl Fn(&str) -> bool) -> bool {
        match *self {}
    }
}
