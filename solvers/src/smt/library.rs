//! Loading Z3 when it is first needed, since that takes longer than many a whole command.
//!
//! Where the build script can, it defines each of Z3's functions as a jump through a table, and
//! [`load`] fills that. Elsewhere Z3 is linked as usual.

use std::path::PathBuf;
use std::sync::OnceLock;

static FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Names the folder that holds `libz3.so`. It counts only before Z3's first use, and where Z3 is
/// loaded on demand.
pub fn take_z3_from(folder: PathBuf) {
    FOLDER.get_or_init(|| folder);
}

/// Must be called before any function of Z3.
#[cfg(not(z3_on_demand))]
pub(super) fn load() {}

#[cfg(z3_on_demand)]
std::arch::global_asm!(include_str!(concat!(env!("OUT_DIR"), "/jumps.s")), options(raw));

/// Must be called before any function of Z3.
#[cfg(z3_on_demand)]
pub(super) fn load() {
    use std::ffi::{CStr, CString, c_char, c_int, c_void};

    const RTLD_LAZY: c_int = 1;
    const BUILT_WITH: &str =
        if cfg!(feature = "z3-from-host") { "" } else { env!("DISTINGUO_Z3_FOLDER") };
    const NAMES: &str = include_str!(concat!(env!("OUT_DIR"), "/functions.txt"));
    static LOADED: std::sync::Once = std::sync::Once::new();
    unsafe extern "C" {
        fn dlopen(file: *const c_char, mode: c_int) -> *mut c_void;
        fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
        fn dlerror() -> *const c_char;
        static mut distinguo_z3_table: *mut c_void;
    }
    let text = |text: &str| CString::new(text).unwrap_or_default();
    // SAFETY: each text ends in a zero, the table has an entry for each name, and nothing jumps
    // through it before this has ended.
    LOADED.call_once(|| unsafe {
        let folder = FOLDER.get().cloned().unwrap_or(BUILT_WITH.into());
        let files = [&*folder.join("libz3.so").to_string_lossy(), "libz3.so"].map(text);
        let mut libraries = files.iter().map(|file| dlopen(file.as_ptr(), RTLD_LAZY));
        let library = libraries.find(|library| !library.is_null()).unwrap_or_else(|| {
            panic!(
                "{:?} cannot be loaded, so install Distinguo again: {:?}",
                files[0],
                CStr::from_ptr(dlerror())
            )
        });
        for (at, name) in NAMES.lines().enumerate() {
            (&raw mut distinguo_z3_table).add(at).write(dlsym(library, text(name).as_ptr()));
        }
    });
}
