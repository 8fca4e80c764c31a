// Reads a file with Bio-Formats, as QuPath does. It writes each level's pixels to FILE.LEVEL.raw, and
// prints the numbers of series and planes, the type and the pixel size,
// and then each level's height and width.
//
// Usage: java -cp bioformats_package.jar ReadLevels.java FILE

import java.nio.file.Files;
import java.nio.file.Path;
import loci.common.DebugTools;
import loci.formats.FormatTools;
import loci.formats.ImageReader;
import loci.formats.MetadataTools;
import loci.formats.meta.IMetadata;
import ome.units.UNITS;

public class ReadLevels {
  public static void main(String[] arguments) throws Exception {
    DebugTools.setRootLevel("OFF");
    IMetadata metadata = MetadataTools.createOMEXMLMetadata();
    try (ImageReader reader = new ImageReader()) {
      reader.setFlattenedResolutions(false);
      reader.setMetadataStore(metadata);
      reader.setId(arguments[0]);
      System.out.println(
          reader.getSeriesCount() + " " + reader.getImageCount() + " "
              + FormatTools.getPixelTypeString(reader.getPixelType()) + " "
              + metadata.getPixelsPhysicalSizeX(0).value(UNITS.MICROMETER));
      for (int level = 0; level < reader.getResolutionCount(); ++level) {
        reader.setResolution(level);
        System.out.println(reader.getSizeY() + " " + reader.getSizeX());
        Files.write(Path.of(arguments[0] + "." + level + ".raw"), reader.openBytes(0));
      }
    }
  }
}
