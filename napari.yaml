name: napari-meanshift
display_name: Mean shift
categories: [Segmentation, Image Processing]
contributions:
  commands:
    - id: napari-meanshift.workbench
      title: Workbench
      python_name: napari_meanshift.plugin.workbench:Workbench
    - id: napari-meanshift.palette
      title: Dominant colours
      python_name: napari_meanshift.plugin.workbench.menus:find_colors
    - id: napari-meanshift.objects
      title: Cells and nuclei
      python_name: napari_meanshift.plugin.workbench.menus:find_objects
    - id: napari-meanshift.regions
      title: Regions
      python_name: napari_meanshift.plugin.workbench.menus:find_regions
    - id: napari-meanshift.smooth
      title: Smooth and keep edges
      python_name: napari_meanshift.plugin.workbench.menus:smooth
    - id: napari-meanshift.track
      title: Link labels over time
      python_name: napari_meanshift.plugin.workbench.menus:track
    - id: napari-meanshift.quality
      title: Quality and tuning
      python_name: napari_meanshift.plugin.quality.widget:QualityWidget
    - id: napari-meanshift.read
      title: Open with axes and calibration
      python_name: napari_meanshift.plugin.readers:image_reader
    - id: napari-meanshift.open
      title: Open with calibration
      python_name: napari_meanshift.plugin.opener:OpenWidget
    - id: napari-meanshift.read_result
      title: Open a saved result
      python_name: napari_meanshift.plugin.saved_layers:result_reader
    - id: napari-meanshift.write_result
      title: Save the whole result
      python_name: napari_meanshift.plugin.writers:write_labels
    - id: napari-meanshift.write_ome_tiff
      title: Save labels as OME-TIFF
      python_name: napari_meanshift.plugin.writers:write_labels
    - id: napari-meanshift.write_ome_zarr
      title: Save labels as OME-Zarr
      python_name: napari_meanshift.plugin.writers:write_labels
    - id: napari-meanshift.write_tracks
      title: Save tracks as CSV
      python_name: napari_meanshift.plugin.writers:write_tracks
    - id: napari-meanshift.save
      title: Save a result
      python_name: napari_meanshift.plugin.exporter:SaveWidget
    - id: napari-meanshift.sample.cells
      title: Open synthetic dividing cells
      python_name: napari_meanshift.plugin.sample_data:dividing_cells
    - id: napari-meanshift.sample.astronaut_pan
      title: Open a pan over a photograph
      python_name: napari_meanshift.plugin.sample_data:astronaut_pan
    - id: napari-meanshift.sample.stained_tissue
      title: Open stained tissue
      python_name: napari_meanshift.plugin.sample_data:stained_tissue
  widgets:
    - command: napari-meanshift.workbench
      display_name: Workbench
    - command: napari-meanshift.quality
      display_name: Quality and tuning
    - command: napari-meanshift.open
      display_name: Open with calibration
    - command: napari-meanshift.save
      display_name: Save a result
  readers:
    # Claiming *.tif, *.png or folders would put a chooser in front of every one of them.
    - command: napari-meanshift.read
      accepts_directories: false
      filename_patterns:
        ["*.ome.tif", "*.ome.tiff", "*.nd2", "*.czi", "*.lif", "*.mp4", "*.m4v", "*.mov", "*.avi",
         "*.mkv", "*.webm", "*.mpg", "*.mpeg", "*.wmv", "*.mts"]
    - command: napari-meanshift.read_result
      accepts_directories: false
      filename_patterns: ["*.meanshift.tif", "*zarr.json"]
  writers:
    # Claiming .tif would take over napari's own saving of labels. So would a writer of one type of
    # layer, for names with no ending: napari tries those with the fewest types first.
    - command: napari-meanshift.write_result
      display_name: whole result
      layer_types: [labels, "tracks?"]
      filename_extensions: [.meanshift.tif]
    - command: napari-meanshift.write_ome_tiff
      display_name: OME-TIFF labels
      layer_types: [labels, "tracks?"]
      filename_extensions: [.ome.tif, .ome.tiff]
    - command: napari-meanshift.write_ome_zarr
      display_name: OME-Zarr labels
      layer_types: [labels, "tracks?"]
      filename_extensions: [.ome.zarr]
    - command: napari-meanshift.write_tracks
      display_name: tracks
      layer_types: [tracks]
      filename_extensions: [.csv]
  menus:
    napari/file/io_utilities:
      - command: napari-meanshift.open
      - command: napari-meanshift.save
    napari/layers/segment:
      - command: napari-meanshift.objects
      - command: napari-meanshift.regions
      - command: napari-meanshift.palette
    napari/layers/filter:
      - command: napari-meanshift.smooth
    napari/layers/track:
      - command: napari-meanshift.track
    napari/layers/measure:
      - command: napari-meanshift.quality
  sample_data:
    - key: dividing_cells
      display_name: Dividing cells (16-bit time-lapse)
      command: napari-meanshift.sample.cells
    - key: astronaut_pan
      display_name: Astronaut pan (colour video)
      command: napari-meanshift.sample.astronaut_pan
    - key: stained_tissue
      display_name: Stained tissue (colour image)
      command: napari-meanshift.sample.stained_tissue
