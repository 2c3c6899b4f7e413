//! Runs Linux programs on an emulated Skylake-X, for machines without AVX-512.
//!
//! qemu does not emulate AVX-512. Bochs does, but only as a whole PC. So this module boots Linux
//! from a CD image whose initramfs holds the programs, and reads their output from serial ports.

use anyhow::{Context, Result, ensure};
use std::{collections::BTreeSet, path::PathBuf};
use xshell::{Shell, cmd};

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

/// The boot loader's configuration. Bochs misreports the size of the compacted XSAVE area, which
/// would make Linux turn AVX off; `clearcpuid` avoids that. `reboot=t` ends Bochs with a triple
/// fault. The other options shorten the boot.
const BOOT: &str = "\
default linux
label linux
kernel vmlinuz
append initrd=initrd console=ttyS0,115200 clearcpuid=xsaves,xsavec reboot=t panic=-1 quiet nokaslr \
mitigations=off cryptomgr.notests tsc=reliable no_timer_check audit=0 init_on_alloc=0 \
initcall_blacklist=trace_eval_init,tracer_init_tracefs,cubictcp_register,\
ftrace_check_for_weak_functions
";

/// The guest's first process. It runs `/script`, with its output on the second serial port and its
/// exit status on the third, and then reboots.
const INIT: &str = "\
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /dev /proc /run
mount -t devtmpfs dev /dev
mount -t proc proc /proc
exec 3>/dev/ttyS1 4>/dev/ttyS2
stty 115200 raw <&3
stty 115200 raw <&4
cd /run
sh -e /script </dev/null >&3 2>&3
echo $? >&4
exec 3>&- 4>&-
reboot -f
";

/// Runs a shell script in an empty folder of the guest, and fails unless it succeeds. The guest has
/// `files` at the same paths as here, with the shared libraries that they load.
pub fn run(files: &[PathBuf], script: &str) -> Result<()> {
    let shell = crate::shell()?;
    let folder = shell.create_temp_dir()?;
    shell.change_dir(folder.path());
    shell.create_dir("cd")?;
    make_initramfs(&shell, files, script)?;
    make_boot_image(&shell)?;
    boot(&shell, script)
}

/// Writes `cd/initrd`.
fn make_initramfs(shell: &Shell, files: &[PathBuf], script: &str) -> Result<()> {
    shell.copy_file("/bin/busybox", shell.create_dir("root/bin")?)?;
    // ldd fails if one of the files is not a program, but still lists the other files' libraries.
    let linked = cmd!(shell, "ldd {files...}").ignore_status().ignore_stderr().read()?;
    let is_library = |word: &&str| word.starts_with('/') && !word.ends_with(':');
    let libraries: BTreeSet<_> = linked.split_whitespace().filter(is_library).collect();
    let copy = cmd!(shell, "cp --dereference --parents {files...} {libraries...} root");
    copy.quiet().ignore_stderr().run()?;
    shell.write_file("root/script", script)?;
    shell.write_file("root/init", INIT)?;
    let archive = "cd root && chmod +x init && find . | busybox cpio -o -H newc >../cd/initrd";
    cmd!(shell, "sh -c {archive}").quiet().ignore_stderr().run()?;
    Ok(())
}

/// Adds the kernel and the boot loader to `cd`, and packs that folder into `boot.iso`.
fn make_boot_image(shell: &Shell) -> Result<()> {
    let boot_files = shell.read_dir(crate::tools::Tool::GuestKernel.path().join("boot"))?;
    let is_kernel = |path: &PathBuf| path.to_string_lossy().contains("/vmlinuz-");
    let kernel =
        boot_files.into_iter().find(is_kernel).context("there is no kernel: run .ci/run avx512")?;
    shell.copy_file(kernel, "cd/vmlinuz")?;
    shell.copy_file("/usr/lib/ISOLINUX/isolinux.bin", "cd")?;
    shell.copy_file("/usr/lib/syslinux/modules/bios/ldlinux.c32", "cd")?;
    shell.write_file("cd/isolinux.cfg", BOOT)?;
    let bootable =
        "-b isolinux.bin -c boot.cat -no-emul-boot -boot-load-size 4 -boot-info-table".split(' ');
    cmd!(shell, "genisoimage -quiet -o boot.iso {bootable...} cd").quiet().run()?;
    Ok(())
}

/// Boots `boot.iso`, prints the output of `script`, and checks its exit status.
fn boot(shell: &Shell, script: &str) -> Result<()> {
    shell.write_file("machine", MACHINE)?;
    // Debian's build starts in its debugger, and its exit status means nothing.
    shell.write_file("debugger", "continue\n")?;
    eprintln!("Under Bochs:\n{script}");
    let bochs = cmd!(shell, "timeout -s KILL 12h bochs-bin -q -f machine -rc debugger");
    let ended = bochs.env("TERM", "dumb").stdin("").ignore_status().output()?;
    let read = |name| shell.read_file(name).unwrap_or_default();
    print!("{}", read("output.txt"));
    let status = read("status.txt");
    let errors = String::from_utf8_lossy(&ended.stderr);
    ensure!(
        status.trim() == "0",
        "the script ended with {status:?}\n{}{errors}",
        read("console.txt")
    );
    Ok(())
}
