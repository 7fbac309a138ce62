# Settings come in, and results go out, as lines of `key value`. They are read as text and never evaluated.

proc read_lines {path} {
    set file [open $path]
    set lines [regexp -all -inline {[^\n]+} [read $file]]
    close $file
    return $lines
}

proc read_pairs {path} {
    set pairs {}
    foreach line [read_lines $path] {
        regexp {^(\S+) ?(.*)$} $line -> key value
        dict set pairs $key $value
    }
    return $pairs
}

proc record {results key value} {
    set file [open [file join $results summary.txt] a]
    puts $file "$key $value"
    close $file
}

proc is_plain {path} {
    return [regexp {^[-A-Za-z0-9_./:]+$} $path]
}

# A fresh copy of rtl/: work/ beside it or, since Vivado supports only plain paths, a temporary folder.
proc make_work_folder {here} {
    set work [file join $here work]
    if {[is_plain $work]} {
        file delete -force $work
    } else {
        set temporary /tmp
        foreach name {TEMP TMPDIR} {
            if {[info exists ::env($name)] && [is_plain [file normalize $::env($name)]]} {
                set temporary [file normalize $::env($name)]
            }
        }
        set work [file join $temporary sonoflow-[pid]-[clock seconds]]
    }
    file copy [file join $here rtl] $work
    return $work
}
