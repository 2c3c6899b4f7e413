//! Runs Linux programs on an emulated Skylake-X, for machines without AVX-512.
//!
//! qemu does not emulate AVX-512 and Bochs does, but only as a whole PC. So this boots a kernel
//! from a CD image whose initial file system holds the programs, and reads their output from serial
//! ports.

use anyhow::{Context, Result, ensure};
use std::{collections::BTreeSet, path::PathBuf};
use xshell::cmd;

const MACHINE: &str = "\
memory: guest=1024, host=1024
cpu: model=corei7_skylake_x, count=1, ips=50000000, reset_on_triple_fault=0
romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=/usr/share/vgabios/vgabios.bin
display_library: term
plugin_ctrl: speaker=0, parallel=0
sound: driver=dummy
clock: sync=none
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console.txt
com2: enabled=1, mode=file, dev=output.txt
com3: enabled=1, mode=file, dev=status.txt
log: bochs.log
panic: action=fatal
";

/// Bochs misreports the size of the compacted register state, at which Linux would turn AVX off;
/// `clearcpuid` avoids that. `reboot=t` ends Bochs by a triple fault. The rest shortens the boot.
const BOOT: &str = "\
default linux
label linux
kernel vmlinuz
append initrd=initrd console=ttyS0,115200 clearcpuid=xsaves,xsavec reboot=t panic=-1 quiet nokaslr \
mitigations=off cryptomgr.notests tsc=reliable no_timer_check audit=0 init_on_alloc=0 \
initcall_blacklist=trace_eval_init,tracer_init_tracefs,cubictcp_register,\
ftrace_check_for_weak_functions
";

/// Runs a shell script in an empty folder, and fails unless it succeeds. The guest has `files` at
/// their own paths, with the libraries that they load.
pub fn run(files: &[PathBuf], script: &str) -> Result<()> {
    let shell = crate::shell()?;
    let folder = shell.create_temp_dir()?;
    shell.change_dir(folder.path());
    shell.create_dir("cd")?;
    shell.copy_file("/bin/busybox", shell.create_dir("root/bin")?)?;
    // ldd fails if one of the files is no program, and still lists the others' libraries.
    let linked = cmd!(shell, "ldd {files...}").ignore_status().ignore_stderr().read()?;
    let is_library = |word: &&str| word.starts_with('/') && !word.ends_with(':');
    let libraries: BTreeSet<_> = linked.split_whitespace().filter(is_library).collect();
    let copy = cmd!(shell, "cp --dereference --parents {files...} {libraries...} root");
    copy.quiet().ignore_stderr().run()?;
    shell.write_file("root/script", script)?;
    let init = "#!/bin/busybox sh\n/bin/busybox --install -s /bin\nexport PATH=/bin\n\
         mkdir -p /dev /proc /run\n\
         mount -t devtmpfs dev /dev\nmount -t proc proc /proc\n\
         exec 3>/dev/ttyS1 4>/dev/ttyS2\nstty 115200 raw <&3\nstty 115200 raw <&4\n\
         cd /run\nsh -e /script </dev/null >&3 2>&3\necho $? >&4\n\
         exec 3>&- 4>&-\nreboot -f\n";
    shell.write_file("root/init", init)?;
    let archive = "cd root && chmod +x init && find . | busybox cpio -o -H newc >../cd/initrd";
    cmd!(shell, "sh -c {archive}").quiet().ignore_stderr().run()?;

    let boot = shell.read_dir(crate::tools::Tool::GuestKernel.path().join("boot"))?;
    let is_kernel = |path: &PathBuf| path.to_string_lossy().contains("/vmlinuz-");
    let kernel =
        boot.into_iter().find(is_kernel).context("there is no kernel: run .ci/run avx512")?;
    shell.copy_file(kernel, "cd/vmlinuz")?;
    shell.copy_file("/usr/lib/ISOLINUX/isolinux.bin", "cd")?;
    shell.copy_file("/usr/lib/syslinux/modules/bios/ldlinux.c32", "cd")?;
    shell.write_file("cd/isolinux.cfg", BOOT)?;
    let bootable =
        "-b isolinux.bin -c boot.cat -no-emul-boot -boot-load-size 4 -boot-info-table".split(' ');
    cmd!(shell, "genisoimage -quiet -o boot.iso {bootable...} cd").quiet().run()?;

    shell.write_file("machine", MACHINE)?;
    // Debian's build starts in its debugger, and its exit status means nothing.
    shell.write_file("debugger", "continue\n")?;
    eprintln!("Under Bochs:\n{script}");
    let bochs = cmd!(shell, "timeout -s KILL 12h bochs-bin -q -f machine -rc debugger");
    let ended = bochs.env("TERM", "dumb").stdin("").ignore_status().output()?;
    let read = |name| shell.read_file(name).unwrap_or_default();
    print!("{}", read("output.txt"));
    let (status, errors) = (read("status.txt"), String::from_utf8_lossy(&ended.stderr));
    ensure!(
        status.trim() == "0",
        "the script ended with {status:?}\n{}{errors}",
        read("console.txt")
    );
    Ok(())
}
