# Implements the design in this folder, and writes results/:
#
#     vivado -mode batch -notrace -source build.tcl
#
# A core with DMA ports becomes an overlay, sonoflow.bit and sonoflow.hwh. A core with video ports is
# implemented alone, out of context, for its timing, resources and power.
#
# Written for Vivado 2022.2 to 2024.2, whose older releases have Tcl 8.5.

set here [file dirname [file normalize [info script]]]
source [file join $here files.tcl]
source [file join $here block_design.tcl]
source [file join $here timing.tcl]

# Run in the folder that holds the RTL, where the core opens its memory files by bare name.
proc start_project {settings} {
    create_project sonoflow project -part [dict get $settings part]
    add_files -norecurse [read_lines files.f]
    foreach memory [glob -nocomplain *.dat] {
        add_files -norecurse $memory
    }
    set_property top [dict get $settings top] [current_fileset]
    # Vivado only warns of a memory file that it drops, and builds a core without its weights.
    # The second message also announces each assertion that synthesis ignores, which does no harm.
    set_msg_config -id {Synth 8-4445} -new_severity ERROR
    set_msg_config -id {Synth 8-2898} -string readmem -new_severity ERROR
    # It also only warns when it builds a block RAM from LUTs, for which the plan has left no room.
    set_msg_config -id {Synth 8-6849} -new_severity ERROR
}

# Runs a step that fails when the part is too full. The remedy goes back with the results.
proc with_room_to {verb script settings results} {
    if {[catch $script message]} {
        record $results room_failure "Vivado could not $verb the design. [dict get $settings advice]"
        error "$message\nVivado could not $verb the design. [dict get $settings advice]"
    }
}

proc implement {settings spare_ns results} {
    puts "sonoflow: placement"
    opt_design
    with_room_to place place_design $settings $results
    phys_opt_design

    puts "sonoflow: routing"
    with_room_to route {
        route_design
        if {![report_route_status -boolean_check ROUTED_FULLY]} {
            error "Some nets are not routed."
        }
    } $settings $results
    close_timing $spare_ns
    report_utilization -file utilization.rpt
    report_utilization -hierarchical -hierarchical_depth 5 -file hierarchy.rpt
    report_timing_summary -file timing.rpt
    report_power -file power.rpt
    file copy utilization.rpt hierarchy.rpt timing.rpt power.rpt $results
    check_slack $settings $spare_ns $results
}

proc build_core {settings results} {
    puts "sonoflow: synthesis"
    # Left to choose, Vivado may drop a file whose module only some parameters instantiate (AMD's answer 69320).
    set_property source_mgmt_mode None [current_project]
    read_xdc sonoflow_ooc.xdc
    synth_design -top [dict get $settings top] -part [dict get $settings part] -mode out_of_context
    implement $settings 0 $results
}

proc build_overlay {settings results} {
    puts "sonoflow: block design"
    update_compile_order -fileset sources_1 ;# a module reference needs the automatic order
    create_shell $settings
    set design [get_files shell.bd]
    set_property synth_checkpoint_mode None $design ;# one synthesis, in this process and this folder
    generate_target all $design
    add_files -norecurse [make_wrapper -files $design -top]
    set_property top shell_wrapper [current_fileset]
    update_compile_order -fileset sources_1

    puts "sonoflow: synthesis"
    synth_design -top shell_wrapper -part [dict get $settings part]
    implement $settings [constrain_clock $settings] $results

    puts "sonoflow: bitstream"
    write_bitstream sonoflow.bit
    file copy sonoflow.bit $results
    file copy project/sonoflow.gen/sources_1/bd/shell/hw_handoff/shell.hwh [file join $results sonoflow.hwh]
    record $results hwh_bytes [file size [file join $results sonoflow.hwh]]
    record $results bit_bytes [file size sonoflow.bit]
}

proc build {settings results} {
    start_project $settings
    build_[dict get $settings target] $settings $results
    close_project
    record $results finished yes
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
        error "The build failed. The project is in $work"
    }
    if {[file dirname $work] ne $here} {
        file delete -force $work
    }
    puts "The results are in $results"
}

main $here
