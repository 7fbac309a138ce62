# The shell: the processing system, one AXI DMA and the core, all on one clock.
#
#     ps --> control --> dma (registers)        dma --> memory --> ps (DDR)
#                    `-> core (registers)       dma --> core --> dma (pixels)
#
# It needs no board files. It uses no pins, and the board's boot loader has already set up the DDR.

proc configure {cell properties} {
    set prefixed {}
    dict for {key value} $properties {
        lappend prefixed CONFIG.$key $value
    }
    set_property -dict $prefixed [get_bd_cells $cell]
}

proc wire {source sinks} {
    foreach sink $sinks {
        connect_bd_net [get_bd_pins $source] [get_bd_pins $sink]
    }
}

proc bus {master slave} {
    connect_bd_intf_net [get_bd_intf_pins $master] [get_bd_intf_pins $slave]
}

proc map {space segment offset range} {
    assign_bd_address -offset $offset -range $range \
        -target_address_space [get_bd_addr_spaces $space] [get_bd_addr_segs $segment]
}

# Each family's procedure adds `ps`, and returns its own names for what the shell connects.
proc add_zynq7 {settings} {
    create_bd_cell -type ip -vlnv xilinx.com:ip:processing_system7:5.5 ps
    apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 \
        -config {make_external "FIXED_IO, DDR" Master "Disable" Slave "Disable"} [get_bd_cells ps]
    # This memory part only sizes the DMA's address window: 1 GB, the most that a Zynq-7000 has.
    configure ps [dict merge {PCW_UIPARAM_DDR_PARTNO {MT41K256M16 RE-125}} [dict get $settings ps] [list \
        PCW_CRYSTAL_PERIPHERAL_FREQMHZ [dict get $settings crystal_mhz] \
        PCW_FPGA0_PERIPHERAL_FREQMHZ [dict get $settings clock_mhz] \
        PCW_USE_M_AXI_GP0 1 \
        PCW_USE_S_AXI_HP0 1 \
        PCW_S_AXI_HP0_DATA_WIDTH 64]]
    return {
        clock ps/FCLK_CLK0  reset ps/FCLK_RESET0_N  bus_clocks {ps/M_AXI_GP0_ACLK ps/S_AXI_HP0_ACLK}
        master ps/M_AXI_GP0  slave ps/S_AXI_HP0  dma_address 0x40400000  core_address 0x43C00000
    }
}

proc add_zynqmp {settings} {
    create_bd_cell -type ip -vlnv [get_property VLNV [get_ipdefs xilinx.com:ip:zynq_ultra_ps_e:*]] ps
    configure ps [dict merge [dict get $settings ps] [list \
        PSU__PSS_REF_CLK__FREQMHZ [dict get $settings crystal_mhz] \
        PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ [dict get $settings clock_mhz] \
        PSU__USE__M_AXI_GP0 1 \
        PSU__USE__M_AXI_GP1 0 \
        PSU__USE__M_AXI_GP2 0 \
        PSU__USE__S_AXI_GP2 1]]
    return {
        clock ps/pl_clk0  reset ps/pl_resetn0  bus_clocks {ps/maxihpm0_fpd_aclk ps/saxihp0_fpd_aclk}
        master ps/M_AXI_HPM0_FPD  slave ps/S_AXI_HP0_FPD  dma_address 0xA0000000  core_address 0xA0010000
    }
}

proc create_shell {settings} {
    create_bd_design shell
    set ps [add_[dict get $settings family] $settings]

    create_bd_cell -type module -reference [dict get $settings top] core
    create_bd_cell -type ip -vlnv xilinx.com:ip:proc_sys_reset:5.0 reset
    create_bd_cell -type ip -vlnv xilinx.com:ip:axi_interconnect:2.1 control
    create_bd_cell -type ip -vlnv xilinx.com:ip:axi_interconnect:2.1 memory
    create_bd_cell -type ip -vlnv xilinx.com:ip:axi_dma:7.1 dma
    configure control {NUM_SI 1 NUM_MI 2}
    configure memory {NUM_SI 2 NUM_MI 1}
    # The default length register would hold only 16,383 bytes of a frame.
    configure dma {
        c_include_sg 0
        c_sg_include_stscntrl_strm 0
        c_sg_length_width 26
        c_m_axi_mm2s_data_width 64
        c_m_axis_mm2s_tdata_width 64
        c_m_axi_s2mm_data_width 64
        c_s_axis_s2mm_tdata_width 64
    }

    bus [dict get $ps master] control/S00_AXI
    bus control/M00_AXI dma/S_AXI_LITE
    bus control/M01_AXI core/s_axil
    bus dma/M_AXI_MM2S memory/S00_AXI
    bus dma/M_AXI_S2MM memory/S01_AXI
    bus memory/M00_AXI [dict get $ps slave]
    bus dma/M_AXIS_MM2S core/s_axis
    bus core/m_axis dma/S_AXIS_S2MM

    wire [dict get $ps clock] [dict get $ps bus_clocks]
    wire [dict get $ps clock] {
        reset/slowest_sync_clk core/aclk
        dma/s_axi_lite_aclk dma/m_axi_mm2s_aclk dma/m_axi_s2mm_aclk
        control/ACLK control/S00_ACLK control/M00_ACLK control/M01_ACLK
        memory/ACLK memory/S00_ACLK memory/S01_ACLK memory/M00_ACLK
    }
    wire [dict get $ps reset] reset/ext_reset_in
    wire reset/interconnect_aresetn {control/ARESETN memory/ARESETN}
    wire reset/peripheral_aresetn {
        core/aresetn dma/axi_resetn
        control/S00_ARESETN control/M00_ARESETN control/M01_ARESETN
        memory/S00_ARESETN memory/S01_ARESETN memory/M00_ARESETN
    }

    map ps/Data dma/S_AXI_LITE/Reg [dict get $ps dma_address] 0x10000
    map ps/Data core/s_axil/reg0 [dict get $ps core_address] 0x1000
    assign_bd_address ;# the DDR, for both channels of the DMA

    validate_bd_design
    save_bd_design
}
