# Builds results/sonoflow.bit and results/sonoflow.hwh from the files in this folder:
#
#     vivado -mode batch -notrace -source build.tcl
#
# Written for Vivado 2022.2 to 2024.2, whose older releases have Tcl 8.5.

set here [file dirname [file normalize [info script]]]
source [file join $here files.tcl]
source [file join $here block_design.tcl]
source [file join $here timing.tcl]

# Run in the folder that holds the RTL, where the core opens its memory files by bare name.
proc build {settings results} {
    create_project sonoflow project -part [dict get $settings part]
    add_files -norecurse [read_lines files.f]
    foreach memory [glob -nocomplain *.dat] {
        add_files -norecurse $memory
    }
    update_compile_order -fileset sources_1

    puts "sonoflow: block design"
    create_shell $settings
    set design [get_files shell.bd]
    set_property synth_checkpoint_mode None $design ;# one synthesis, in this process and this folder
    generate_target all $design
    add_files -norecurse [make_wrapper -files $design -top]
    set_property top shell_wrapper [current_fileset]
    update_compile_order -fileset sources_1

    puts "sonoflow: synthesis"
    # Vivado only warns of a memory file that it cannot read, and builds a core without its weights.
    set_msg_config -id {Synth 8-4445} -new_severity ERROR
    synth_design -top shell_wrapper -part [dict get $settings part]
    set spare_ns [constrain_clock $settings]

    puts "sonoflow: placement"
    opt_design
    place_design
    phys_opt_design

    puts "sonoflow: routing"
    route_design
    report_utilization -file utilization.rpt
    report_utilization -hierarchical -hierarchical_depth 5 -file hierarchy.rpt
    report_timing_summary -file timing.rpt
    file copy utilization.rpt hierarchy.rpt timing.rpt $results
    check_slack $settings $spare_ns $results

    puts "sonoflow: bitstream"
    write_bitstream sonoflow.bit
    file copy sonoflow.bit $results
    file copy project/sonoflow.gen/sources_1/bd/shell/hw_handoff/shell.hwh [file join $results sonoflow.hwh]
    record $results hwh_bytes [file size [file join $results sonoflow.hwh]]
    record $results bit_bytes [file size sonoflow.bit]
    close_project
}

proc main {here} {
    set settings [read_pairs [file join $here settings.txt]]
    dict set settings ps [read_pairs [file join $here ps.txt]]
    set results [file join $here results]
    file delete -force $results
    file mkdir $results
    record $results design [dict get $settings design]
    record $results version [version -short]

    set start [pwd]
    set work [make_work_folder $here]
    puts "Vivado works in $work"
    cd $work
    set failed [catch {build $settings $results} message]
    cd $start
    if {[file exists vivado.log]} {
        file copy vivado.log $results
    }
    if {$failed} {
        puts "ERROR: $message"
        error "No bitstream was built. The project is in $work"
    }
    if {[file dirname $work] ne $here} {
        file delete -force $work
    }
    puts "The bitstream is in $results"
}

main $here
