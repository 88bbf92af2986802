//! Panics and prints work in a browser too.

use kernel_core::prelude::*;
use std::sync::mpsc;
use wasm_bindgen::JsError;

#[kernel(workgroup_size = 4)]
fn look_up(index: usize, table: &[u8]) {
    if local_index() == 0 {
        println!("table[{index}] is {}", table[index]);
    }
}

pub async fn panic_and_print(device: &Device) -> Result<String, JsError> {
    let (table, (sender, printed)) = (device.upload(&[10, 20, 30])?, mpsc::channel());
    device.on_print(move |text| _ = sender.send(text.to_owned()));
    for index in [2, 3] {
        device.dispatch(Grid::workgroups(1), look_up(index, &table))?;
    }
    match (device.sync_async().await, printed.try_iter().collect::<String>()) {
        (Err(error), printed) if error.fault().is_some() && printed == "table[2] is 30\n" => {
            Ok(format!("A kernel printed {printed:?}, and the next read too far, as it was meant to:\n{error}"))
        }
        other => Err(JsError::new(&format!("expected one print and one panic, but got {other:?}"))),
    }
}
