# The project, and the flow from synthesis to the bitstream.

variable done {}
variable files {}
variable part ""
variable project ""
variable global_synthesis 0
variable message_rules {}
variable out_of_context 0
variable constrained_period ""
variable gained_ns 0
variable uncertainty 0
variable top ""
variable source_mode All

proc step {before {name ""}} {
    variable done
    require {$before in $done} {$before must come before [lindex [info level -1] 0]}
    lappend done $name
}

proc is_zynq7 {} {
    variable part
    string match xc7z* $part
}

proc verilog_of {module} {
    variable files
    foreach path [lsearch -all -inline $files *.v] {
        set text [regsub -all {//[^\n]*} [contents $path] {}]
        if {[regexp -indices "\\mmodule\\s+$module\\M" $text place]} {
            set start [lindex $place 0]
            return [string range $text $start [string first ");" $text $start]]
        }
    }
    require 0 {no plain Verilog file in the project defines $module}
}

# The processing system divides a PLL by a whole number, and takes the nearest.
proc clock_period {} {
    variable cells
    variable out_of_context
    variable constrained_period
    if {$out_of_context} { return $constrained_period }
    set pll [expr {[is_zynq7] ? 1000.0 : 1500.0}]
    set key [expr {[is_zynq7] ? "PCW_FPGA0_PERIPHERAL_FREQMHZ" : "PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ"}]
    format %.3f [expr {1000 / $pll * round($pll / [dict get $cells ps config $key])}]
}

command version -short {} {
    variable release
    return $release
}

command create_project -part= {name folder} {
    set folder [file normalize $folder]
    require {[regexp {^[-A-Za-z0-9_./]+$} $folder]} {Vivado does not support the path $folder}
    require {![file exists $folder]} {the project exists already}
    require {$option(-part) in {
        xc7z020clg400-1 xczu3eg-sbva484-1-i xck26-sfvc784-2LV-c xczu7ev-ffvc1156-2-e
        xc7a35tcsg324-1 xc7a100tcsg324-1 xc7s50csga324-1 xc7k160tffg676-1
    }} {there is no part $option(-part)}
    variable part $option(-part)
    variable project $folder/$name
    variable done create_project
    file mkdir $folder
}

command add_files -norecurse paths {
    variable files
    step create_project
    foreach path $paths {
        require {[file isfile $path]} {there is no file $path}
        lappend files [file normalize $path]
    }
}

command update_compile_order -fileset= {} {
    require {$option(-fileset) eq "sources_1"} {there is no file set $option(-fileset)}
}

command current_fileset {} {} { return fileset:sources_1 }

command current_project {} {} { return project:sonoflow }

command get_files {} name {
    variable design
    require {$name eq "$design.bd"} {the project has no $name}
    return file:$name
}

command set_property -dict= args {
    set object [lindex $args end]
    foreach {key value} [expr {[info exists option(-dict)] ? $option(-dict) : [lrange $args 0 end-1]}] {
        switch -glob -- "$object $key" {
            {cell:*} { configure_cell [unwrap cell $object] $key $value }
            {file:* synth_checkpoint_mode} { variable global_synthesis [expr {$value eq "None"}] }
            {fileset:* top} { verilog_of $value; variable top $value }
            {project:* source_mgmt_mode} { variable source_mode $value }
            default { require 0 {$object has no property $key} }
        }
    }
}

command get_property {} {key object} {
    variable uncertainty
    variable gained_ns
    switch -glob -- "$object $key" {
        {ipdef:* VLNV} { unwrap ipdef $object }
        {clock:* PERIOD} { clock_period }
        {path:-setup SLACK} { format %.3f [expr {[clock_period] - $uncertainty - [steered PATH_NS 3] + $gained_ns}] }
        {path:-hold SLACK} { steered HOLD_NS 0.05 }
        default { require 0 {$object has no property $key} }
    }
}

command generate_target {} {targets file} {
    variable project
    variable design
    unwrap file $file
    require {$targets eq "all"} {only `all` makes the .hwh}
    step save_bd_design generate_target
    write $project.gen/sources_1/bd/$design/hw_handoff/$design.hwh [describe_design]
}

command make_wrapper {-files= -top} {} {
    variable project
    variable design
    unwrap file $option(-files)
    step save_bd_design
    set path $project.gen/sources_1/bd/$design/hdl/${design}_wrapper.v
    write $path "module ${design}_wrapper (); endmodule"
    return $path
}

command set_msg_config {-id= -string= -new_severity=} {} {
    variable message_rules
    set part [expr {[info exists option(-string)] ? $option(-string) : ""}]
    lappend message_rules $option(-id) $part $option(-new_severity)
}

proc synthesis_says {severity id text} {
    variable message_rules
    foreach {rule_id part new_severity} $message_rules {
        if {$id eq $rule_id && [string match *$part* $text]} { set severity $new_severity }
    }
    say "$severity: \[$id\] $text"
    if {$severity eq "ERROR"} { error "synth_design failed" }
}

command read_xdc {} path {
    variable constrained_period
    step create_project
    set clock {(?n)^create_clock -name aclk -period ([\d.]+) \[get_ports aclk\]$}
    require {[regexp $clock [contents $path] -> constrained_period]} {$path does not constrain aclk}
}

command synth_design {-top= -part= -mode=} {} {
    variable files
    variable part
    variable global_synthesis
    variable constrained_period
    variable out_of_context [info exists option(-mode)]
    variable top
    variable source_mode
    require {$option(-top) eq $top} {the project's top is not $option(-top)}
    require {$source_mode eq ($out_of_context ? "None" : "All")} {the compile order must not be $source_mode}
    require {$option(-part) eq $part} {the project is for $part}
    if {$out_of_context} {
        step create_project synth_design
        require {$option(-mode) eq "out_of_context"} {there is no mode $option(-mode)}
        require {$constrained_period ne ""} {the core has no clock, so nothing would be timed}
    } else {
        step generate_target synth_design
        require {$global_synthesis} {the IP was not synthesised, and would be black boxes}
    }
    verilog_of $option(-top)
    set memories [steered UNREAD ""]
    foreach path [lsearch -all -inline -regexp $files {\.s?v$}] {
        # A block either is given a whole name, or adds endings of its own to the prefix in FILES.
        set names [lmap {- name} [regexp -all -inline {[(=] *"(?:\./)?(\w+\.dat)"} [contents $path]] {set name}]
        foreach {- prefix} [regexp -all -inline {\.FILES\("(\w+)"\)} [contents $path]] {
            lappend names {*}[glob -nocomplain $prefix*.dat]
        }
        foreach name $names {
            if {[file normalize $name] ni $files} { lappend memories $name }
        }
    }
    foreach name $memories {
        synthesis_says {CRITICAL WARNING} {Synth 8-4445} "could not open \$readmem data file '$name'"
    }
    foreach name [steered MALFORMED ""] {
        synthesis_says WARNING {Synth 8-2898} "ignoring malformed \$readmem task: invalid memory name '$name'"
    }
    foreach name [steered NO_BRAM ""] {
        synthesis_says WARNING {Synth 8-6849} "Infeasible attribute ram_style set for RAM $name"
    }
    synthesis_says WARNING {Synth 8-2898} "ignoring assertion"
}

command get_clocks {} name {
    step synth_design
    require {$name eq [expr {[is_zynq7] ? "clk_fpga_0" : "clk_pl_0"}]} {there is no clock $name}
    return clock:$name
}

command set_clock_uncertainty -setup {ns clock} {
    unwrap clock $clock
    require {[info exists option(-setup)] && $ns > 0} {the uncertainty must be positive, and for setup alone}
    variable uncertainty $ns
}

command opt_design {} {} { step synth_design opt_design }
command place_design {} {} { step opt_design place_design }
command route_design {} {} { step place_design route_design }
command report_route_status -boolean_check= {} {
    step route_design
    require {$option(-boolean_check) eq "ROUTED_FULLY"} {there is no check $option(-boolean_check)}
    steered ROUTED 1
}
command close_project {} {} { step create_project }

command phys_opt_design -directive= {} {
    variable done
    variable gained_ns
    step place_design
    if {[info exists option(-directive)]} {
        require {$option(-directive) in {Explore AggressiveExplore}} {there is no directive $option(-directive)}
    }
    if {"route_design" in $done} { set gained_ns [expr {$gained_ns + [steered GAIN_NS 0]}] }
}

command get_timing_paths {-max_paths= -nworst= -setup -hold} {} {
    step route_design
    return path:[expr {[info exists option(-hold)] ? "-hold" : "-setup"}]
}

command report_timing_summary -file= {} {
    step route_design
    write $option(-file) "The stand-in times nothing."
}

command report_utilization {-file= -hierarchical -hierarchical_depth=} {} {
    variable part
    step route_design
    set block [expr {[string match x?7* $part] ? "Slice" : "CLB"}]
    set rows [list "Site Type" Used "$block LUTs" 4321 "  LUT as Logic" 4000 "$block Registers" 8765]
    lappend rows $block 1500 "Block RAM Tile" 6.5 "  RAMB18" 1 DSPs 21 "  DSP48E1 only" 21
    if {![is_zynq7]} { lappend rows URAM 2 }
    write $option(-file) [join [lmap {row used} $rows {format "| %-26s | %5s |     0 |" $row $used}] \n]
}

command report_power -file= {} {
    step route_design
    set rows {
        {Total On-Chip Power (W)} 1.875  {Design Power Budget (W)} Unspecified*  {Dynamic (W)} 1.725
        {Device Static (W)} 0.150  {Confidence Level} Medium
    }
    write $option(-file) [join [lmap {row value} $rows {format "| %-24s | %-12s |" $row $value}] \n]
}

command write_bitstream {} path {
    variable out_of_context
    step route_design
    require {!$out_of_context} {a module out of context has no bitstream}
    write $path "Not a bitstream: the tests' stand-in for Vivado wrote this."
}
